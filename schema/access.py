"""Callers, keys, grants and tenants."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .fields import Id, Name, Request, Role, Time

TenantId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}(?!\n)$")]


class Me(Struct, kw_only=True):
    tenant_id: str
    pool_id: str
    agent_id: str
    role: str
    key_id: str | None
    run_id: str | None
    clock: Annotated[datetime | None, Meta(description="The run's simulated time.")]
    granted_pools: list[str]
    permissions: list[str]


class CreateKey(Request, kw_only=True):
    pool_id: Name
    agent_id: Name
    role: Role = "agent"
    run_id: Annotated[Id, Meta(description="Tie the key to this run's clock.")] | None = None
    expires_at: Time | None = None


class ApiKey(Struct, kw_only=True):
    key_id: str
    pool_id: str
    agent_id: str
    role: Role
    run_id: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewApiKey(ApiKey, kw_only=True):
    secret: Annotated[str, Meta(description="Shown once: only its hash is stored.")]


class ListKeys(Request, kw_only=True):
    run_id: Annotated[Id, Meta(description="List this run's keys instead of live keys.")] | None = None


class ApiKeys(Struct):
    keys: list[ApiKey]


class RevokeKey(Request, kw_only=True):
    key_id: Id


class CreateGrant(Request, kw_only=True):
    pool_id: Annotated[Name, Meta(description="The pool whose space may be read.")]
    reader_pool_id: Annotated[Name, Meta(description="The pool that gets read access.")]


class Grant(Struct, kw_only=True):
    grant_id: str
    pool_id: str
    reader_pool_id: str
    created_at: datetime


class Grants(Struct):
    grants: list[Grant]


class RevokeGrant(Request, kw_only=True):
    grant_id: Id


class CreateTenant(Request, kw_only=True):
    tenant_id: TenantId


class NewTenant(Struct, kw_only=True):
    tenant_id: str
    key_id: str
    secret: Annotated[str, Meta(description="The tenant's first admin key, shown once.")]


class Tenant(Struct):
    tenant_id: str


class Tenants(Struct):
    tenants: list[Tenant]
