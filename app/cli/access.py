"""Commands for keys, grants, tenants and review policies."""

from typing import Any, get_args

import click

from ...schema.access import NewApiKey, NewTenant
from ...schema.fields import Kind, Role, Visibility
from ...schema.trust import Policy
from .output import echo
from .support import KINDS, VISIBILITIES, ListingGroup, connect, json_option
from .views import report, report_table, space_name, who


def _print_secret(made: NewApiKey | NewTenant, whose: str, *, as_json: bool) -> None:
    """The secret alone goes to standard output, so that a script can capture it."""
    report(made, made.secret, as_json=as_json)
    if not as_json:
        echo(f"That is key {made.key_id}, for {whose}. It is shown only this once.", err=True)


@click.group(cls=ListingGroup)
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command("create")
@click.option("--pool", "pool_id", required=True, metavar="NAME")
@click.option("--agent", "agent_id", required=True, metavar="NAME")
@click.option("--role", type=click.Choice(get_args(Role)), default="agent", show_default=True)
@click.option("--run", "run_id", metavar="ID", help="Tie the key to this run's clock.")
@click.option("--expires-at", metavar="TIME")
@json_option
def create_key(as_json: bool, **fields: Any) -> None:
    """Make a key, and print its secret."""
    key = connect().create_key(**fields)
    _print_secret(key, f"{who(key)} as {key.role}", as_json=as_json)


@keys.command("list")
@click.option("--run", "run_id", metavar="ID", help="This run's keys instead of the live ones.")
@json_option
def list_keys(run_id: str | None, as_json: bool) -> None:
    """List keys, without their secrets."""
    found = connect().list_keys(run_id=run_id)
    rows = ((key.key_id, who(key), key.role, key.created_at, key.expires_at, key.revoked_at) for key in found)
    headers = ("id", "agent", "role", "created", "expires", "revoked")
    report_table({"keys": found}, headers, rows, "No keys.", as_json=as_json)


@keys.command("revoke")
@click.argument("key_id")
@json_option
def revoke_key(key_id: str, as_json: bool) -> None:
    """Revoke a key at once."""
    key = connect().revoke_key(key_id)
    report(key, f"Revoked {key.key_id}, a key of {who(key)}.", as_json=as_json)


@click.group(cls=ListingGroup)
def grants() -> None:
    """Let one pool read another's shared space."""


@grants.command("create")
@click.option("--pool", "pool_id", required=True, metavar="NAME", help="The pool whose space is opened.")
@click.option("--reader", required=True, metavar="NAME", help="The pool that may then read it.")
@json_option
def create_grant(pool_id: str, reader: str, as_json: bool) -> None:
    """Make a grant, and print its id."""
    grant = connect().create_grant(pool_id, reader_pool_id=reader)
    report(grant, grant.grant_id, as_json=as_json)


@grants.command("list")
@json_option
def list_grants(as_json: bool) -> None:
    """List the grants in force."""
    found = connect().list_grants()
    rows = ((grant.grant_id, grant.pool_id, grant.reader_pool_id, grant.created_at) for grant in found)
    report_table({"grants": found}, ("id", "pool", "read by", "created"), rows, "No grants.", as_json=as_json)


@grants.command("revoke")
@click.argument("grant_id")
@json_option
def revoke_grant(grant_id: str, as_json: bool) -> None:
    """End a grant. Reads of the past lose it too."""
    grant = connect().revoke_grant(grant_id)
    report(grant, f"{grant.reader_pool_id} no longer reads {grant.pool_id}.", as_json=as_json)


@click.group(cls=ListingGroup)
def tenants() -> None:
    """Create and list tenants."""


@tenants.command("create")
@click.argument("tenant_id")
@json_option
def create_tenant(tenant_id: str, as_json: bool) -> None:
    """Make a tenant, and print its first admin key."""
    _print_secret(connect().create_tenant(tenant_id), f"the admin of {tenant_id}", as_json=as_json)


@tenants.command("key")
@click.argument("tenant_id")
@json_option
def create_tenant_key(tenant_id: str, as_json: bool) -> None:
    """Make another admin key for a tenant, such as one whose keys are lost."""
    _print_secret(connect().create_tenant_key(tenant_id), f"the admin of {tenant_id}", as_json=as_json)


@tenants.command("list")
@json_option
def list_tenants(as_json: bool) -> None:
    """List the tenants."""
    found = connect().list_tenants()
    rows = ((tenant.tenant_id,) for tenant in found)
    report_table({"tenants": found}, ("tenant",), rows, "Nothing found.", as_json=as_json)


@click.group(cls=ListingGroup)
def policies() -> None:
    """List and set what waits for review."""


def _report_policies(reply: object, found: list[Policy], *, as_json: bool) -> None:
    rows = ((space_name(policy), policy.protect_verified, policy.review_kinds or "none") for policy in found)
    headers = ("space", "protects verified", "kinds that wait")
    report_table(reply, headers, rows, "No policies.", as_json=as_json)


@policies.command("list")
@json_option
def list_policies(as_json: bool) -> None:
    """List the policies. In a space without one, only changes to verified memories wait for review."""
    found = connect().list_policies()
    _report_policies({"policies": found}, found, as_json=as_json)


@policies.command("set")
@click.argument("visibility", type=VISIBILITIES)
@click.option("--pool", "pool_id", metavar="NAME", help="Whose space, for pool and private.")
@click.option("--agent", "agent_id", metavar="NAME", help="Whose space, for private.")
@click.option("--review", "kinds", multiple=True, type=KINDS, help="Agents' memories of this kind wait.")
@click.option("--no-review", is_flag=True, help="No kind waits.")
@click.option(
    "--protect-verified/--no-protect-verified", default=True, help="Changes to verified memories wait."
)
@json_option
def set_policy(
    visibility: Visibility, kinds: tuple[Kind, ...], no_review: bool, as_json: bool, **fields: Any
) -> None:
    """Replace one space's policy, from now on."""
    if bool(kinds) == no_review:
        raise click.UsageError("Give either --review KIND, once for each kind, or --no-review.")
    policy = connect().set_policy(visibility, review_kinds=kinds, **fields)
    _report_policies(policy, [policy], as_json=as_json)
