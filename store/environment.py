"""How a setting is declared, and the parsers that several settings share.

A parser turns a variable's text into a value, or raises a ValueError that completes "VARIABLE must be ...".
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

T = TypeVar("T")
Text = TypeVar("Text", bound=str)


@dataclass(frozen=True)
class Variable:
    name: str
    parse: Callable[[str], object]
    alias: str | None
    requires: str | None
    default_text: str | None


def setting(
    name: str,
    parse: Callable[[str], T],
    default: T | Callable[[], T] = None,
    *,
    secret: bool = False,
    alias: str | None = None,
    requires: str | None = None,
    default_text: str | None = None,
) -> T:
    """A dataclass field that is read from the environment variable `name`.

    The docstring under the field is its help in docs/settings.md, and `default_text` replaces the default
    shown there. A `secret` is left out of `repr`. The variable `alias` is read if `name` is unset. The
    variable `requires` must be set whenever this one is.
    """
    how: dict[str, Any] = {"default_factory" if callable(default) else "default": default}
    variable = Variable(name, parse, alias, requires, default_text)
    return cast(T, field(**how, repr=not secret, metadata={"variable": variable}))


def integer(lowest: float = -math.inf, highest: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if re.fullmatch(r"-?[0-9]{1,18}", text) and lowest <= int(text) <= highest:
            return int(text)
        if highest < math.inf:
            raise ValueError(f"a whole number from {lowest} to {highest}")
        raise ValueError("a whole number" + (f", {lowest} or more" if lowest > -math.inf else ""))

    return parse


def number(text: str) -> float:
    if not re.fullmatch(r"-?([0-9]{1,18}\.?[0-9]*|\.[0-9]+)", text):
        raise ValueError("a number, such as 0.5 or 20")
    return float(text)


def boolean(text: str) -> bool:
    on, off = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
    if text.lower() not in on + off:
        raise ValueError("1 or 0")
    return text.lower() in on


def one_of(*choices: Text) -> Callable[[str], Text]:
    def parse(text: str) -> Text:
        for choice in choices:
            if text.lower() == choice.lower():
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return parse


def parse_zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("a time zone's name, such as UTC or America/New_York") from None


def is_url(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def http_url(text: str) -> str:
    if not is_url(text, ("http", "https")):
        raise ValueError("a URL that starts with http:// or https://")
    return text


def base_url(text: str) -> str:
    return http_url(text).rstrip("/")
