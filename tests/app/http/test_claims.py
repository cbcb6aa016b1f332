import pytest

from finagent_memory.app.http.claims import ClaimRules
from finagent_memory.app.settings import Settings
from finagent_memory.schema.errors import Forbidden, StartupError

GROUPS = {"CLAIMS": "pool_id=groups", "POOLS": "Rates Desk=rates, /emea/rates=rates, risk"}


def rules(**variables):
    usual = {"ISSUER": "https://login.example", "AUDIENCE": "memory"}
    settings = Settings.from_environment({f"MEMORY_OIDC_{k}": v for k, v in (usual | variables).items()})
    assert Settings.from_environment(settings.to_environment()) == settings
    return ClaimRules(settings)


def caller(variables, claims):
    return rules(**variables).caller({"sub": "ana", "role": "agent"} | claims, "token")


@pytest.mark.parametrize(
    ("variables", "claims", "pool_id"),
    [
        ({"POOL_ID": "desk"}, {"pool_id": "another"}, "desk"),
        (GROUPS, {"groups": ["Everyone", "Rates Desk", "/emea/rates", {}]}, "rates"),
        (GROUPS, {"groups": "risk"}, "risk"),
        ({"CLAIMS": "pool_id=https://desk.example/team"}, {"https://desk.example/team": "fx"}, "fx"),
        ({"CLAIMS": "pool_id=https://desk.example/a.team"}, {"https://desk.example/a": {"team": "fx"}}, "fx"),
        ({"CLAIMS": "pool_id=a.b.example.c"}, {"a": {"b": {}, "b.example": {"c": ["fx"]}}}, "fx"),
    ],
)
def test_a_pool_is_a_constant_a_group_or_a_claim_with_dots(variables, claims, pool_id):
    assert caller(variables, claims).pool_id == pool_id


@pytest.mark.parametrize(
    ("variables", "claims", "cause"),
    [
        (GROUPS, {"groups": ["risk", "Rates Desk"]}, r"several pools \(rates, risk\)"),
        (GROUPS, {"groups": ["Everyone", "rates"]}, "no group"),
        (GROUPS, {"_claim_names": {"groups": "src1"}}, "too many groups"),
        ({"CLAIMS": "pool_id=groups"}, {"groups": ["Everyone", "risk"]}, "MEMORY_OIDC_POOLS"),
    ],
)
def test_groups_that_do_not_give_one_pool_are_refused(variables, claims, cause):
    with pytest.raises(Forbidden, match=cause):
        caller(variables, claims)


def test_once_roles_are_mapped_a_group_named_like_a_role_gives_nothing():
    variables = {"POOL_ID": "desk", "ROLES": "Traders=agent,Risk=reviewer"}

    assert caller(variables, {"role": ["admin", "Traders", "Risk"]}).role == "reviewer"
    with pytest.raises(Forbidden, match="MEMORY_OIDC_ROLES"):
        caller(variables, {"role": ["admin"]})


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"AUDIENCE": ""}, "MEMORY_OIDC_AUDIENCE must be set"),
        ({"AUDIENCE": "", "CLIENT_IDS": ","}, "MEMORY_OIDC_AUDIENCE must be set"),
        ({"POOL_ID": "desk", **GROUPS}, "everyone in one pool"),
        ({"POOL_ID": "x" * 1000}, "valid pool ids"),
        ({"POOLS": "a=rates,a=risk"}, "each group once"),
        ({"ROLES": "Traders=trader"}, "not trader"),
        ({"SCOPES": '"openid"'}, "without quotes"),
    ],
)
def test_settings_that_cannot_work_stop_the_start(variables, cause):
    with pytest.raises(StartupError, match=cause):
        rules(**variables)
