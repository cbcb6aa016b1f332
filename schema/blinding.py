"""Translating between a blind run's aliases and real names."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from .fields import Id, Request


class Masking(Request, kw_only=True):
    run_id: Id
    value: Annotated[Any, Meta(description="A text, or any JSON.")]


class Masked(Struct):
    value: Any
