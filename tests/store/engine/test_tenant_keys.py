import pytest

from tests.desk import Actor, Refused


async def test_the_operator_alone_makes_an_admin_key_for_any_tenant(desk):
    root = desk.server.root

    key = await root.call("create_tenant_key", tenant_id=desk.tenant_id)

    me = await Actor(desk.server, key["secret"]).call("who_am_i")
    assert (me["tenant_id"], me["role"]) == (desk.tenant_id, "admin")
    with pytest.raises(Refused, match="forbidden"):
        await desk.admin.call("create_tenant_key", tenant_id="default")
    with pytest.raises(Refused, match="not_found"):
        await root.call("create_tenant_key", tenant_id=f"{desk.tenant_id}-absent")
