"""Keys, grants and tenants."""

from ...schema import access
from ...schema.fields import Request
from ...store.admin.grants import GrantReader, GrantWriter
from ...store.admin.keys import KeyReader, KeyWriter
from ...store.admin.tenants import TenantReader, TenantWriter
from ...store.caller import Permission
from ..operation import operation


@operation(get="/v1/me", needs=Permission.READ, for_agents=True)
async def who_am_i(request: Request, reader: KeyReader) -> access.Me:
    """Say who this key is and what it may do; in a run, also the time on the clock."""
    return reader.me()


@operation(post="/v1/api-keys", needs=Permission.RUN, creates=True)
async def create_key(request: access.CreateKey, writer: KeyWriter) -> access.NewApiKey:
    """Make a key. Admins make any; a coordinator makes keys for its own runs."""
    return await writer.create_key(request)


@operation(get="/v1/api-keys", needs=Permission.RUN)
async def list_keys(request: access.ListKeys, reader: KeyReader) -> access.ApiKeys:
    """List keys, revoked ones included, without their secrets."""
    return reader.keys(request.run_id)


@operation(delete="/v1/api-keys/{key_id}", needs=Permission.RUN)
async def revoke_key(request: access.RevokeKey, writer: KeyWriter) -> access.ApiKey:
    """Revoke a key, at once and on every replica."""
    return await writer.revoke_key(request.key_id)


@operation(post="/v1/grants", needs=Permission.ADMINISTER, creates=True)
async def create_grant(request: access.CreateGrant, writer: GrantWriter) -> access.Grant:
    """Let one pool read another's shared space."""
    return await writer.grant(request)


@operation(get="/v1/grants", needs=Permission.AUDIT)
async def list_grants(request: Request, reader: GrantReader) -> access.Grants:
    """List the grants in force."""
    return reader.grants()


@operation(delete="/v1/grants/{grant_id}", needs=Permission.ADMINISTER)
async def revoke_grant(request: access.RevokeGrant, writer: GrantWriter) -> access.Grant:
    """End a grant. Reads of the past lose it too."""
    return await writer.revoke_grant(request.grant_id)


@operation(post="/v1/tenants", needs=Permission.ADMINISTER, creates=True)
async def create_tenant(request: access.CreateTenant, writer: TenantWriter) -> access.NewTenant:
    """Make a tenant and its first admin key. For the first admin key of the service alone."""
    return await writer.create_tenant(request.tenant_id)


@operation(post="/v1/tenants/{tenant_id}/admin-keys", needs=Permission.ADMINISTER, creates=True)
async def create_tenant_key(request: access.CreateTenant, writer: TenantWriter) -> access.NewTenant:
    """Make another admin key for any tenant, in its ledger. For the service's first admin key alone."""
    return await writer.create_admin_key(request.tenant_id)


@operation(get="/v1/tenants", needs=Permission.ADMINISTER)
async def list_tenants(request: Request, reader: TenantReader) -> access.Tenants:
    """List the tenants. For the first admin key of the service alone."""
    return await reader.tenants()
