import asyncio
import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client

from finagent_memory.app.http import oidc
from finagent_memory.app.service import doctor
from finagent_memory.app.settings import Settings
from finagent_memory.client import Unauthenticated
from finagent_memory.schema.errors import StartupError, Unavailable
from tests.desk import PROTOCOLS, Actor, Refused
from tests.streams import take, texts, watch

AUDIENCE = "finagent-memory"
CLAIMS = {"tenant_id": "https://desk.example/tenant", "pool_id": "team", "role": "access.memory.roles"}
SCOPES = ("api://memory/use", "offline_access")
SHARED_SECRET = b"a secret that the provider should never have published"


class Provider(HTTPServer):
    """An identity provider on loopback: discovery, signing keys, and the client credentials grant."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Endpoints)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.keys = {
            "rsa": rsa.generate_private_key(65537, 2048),
            "ec": ec.generate_private_key(ec.SECP256R1()),
        }
        self.key_requests, self.is_down, self.granted = 0, False, None

    def token(self, tenant_id, *, roles=("agent",), kid="rsa", key=None, algorithm="RS256", **claims):
        usual = {"iss": self.url, "aud": AUDIENCE, "exp": time.time() + 600, "sub": "alpha", "team": "alpha"}
        usual |= {CLAIMS["tenant_id"]: tenant_id, "access": {"memory": {"roles": roles}}}
        stated = {name: value for name, value in (usual | claims).items() if value is not None}
        key = None if algorithm == "none" else key or self.keys[kid]
        return jwt.encode(stated, key, algorithm, {"kid": kid})

    def published(self):
        self.key_requests += 1
        keys = [{"kty": "oct", "kid": "shared", "k": base64.urlsafe_b64encode(SHARED_SECRET).decode()}]
        for kid, key in self.keys.items():
            algorithm = jwt.get_algorithm_by_name("RS256" if kid == "rsa" else "ES256")
            keys.append(algorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": kid})
        keys.append(keys[1] | {"kid": "rs256-only", "alg": "RS256"})
        return {"keys": keys}


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        if self.path == "/keys":
            self.reply(self.server.published())
        elif self.path == "/.well-known/openid-configuration":
            endpoints = {"authorization_endpoint": f"{url}/authorize", "token_endpoint": f"{url}/token"}
            self.reply(
                {"issuer": url, "jwks_uri": f"{url}/keys", "response_types_supported": ["code"]} | endpoints
            )
        else:
            self.send_error(404)

    def do_POST(self):
        self.server.asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.reply({"access_token": self.server.granted, "token_type": "Bearer"})

    def reply(self, document):
        self.send_response(503 if self.server.is_down else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


class Tokens:
    """Where the MCP client keeps what it is granted."""

    held = None

    async def get_tokens(self):
        return self.held

    async def set_tokens(self, tokens):
        self.held = tokens

    async def get_client_info(self):
        return None


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="module")
async def service(other_server, provider):
    settings = {"oidc_audience": AUDIENCE, "oidc_claims": CLAIMS, "oidc_scopes": SCOPES}
    async with other_server(oidc_issuer=provider.url, **settings) as server:
        yield server


@pytest.fixture(scope="module")
async def desk(service):
    return await service.desk()


@pytest.fixture
def signed_in(provider, desk):
    return lambda **claims: Actor(desk.server, provider.token(desk.tenant_id, **claims))


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_token_is_the_agent_that_it_names_and_no_more(desk, signed_in, protocol):
    stored = await signed_in().over(protocol).store(f"Signed in over {protocol}")
    peer = signed_in(sub="alpha_peer", kid="ec", algorithm="ES256").over(protocol)

    assert stored["text"] in await desk.alpha.texts()
    assert await peer.texts() == []


async def test_the_highest_role_counts_but_none_creates_tenants(signed_in):
    admin = signed_in(roles=["offline_access", "admin", "agent"])

    assert (await admin.call("who_am_i"))["role"] == "admin"
    assert (await signed_in(roles="reviewer").call("who_am_i"))["role"] == "reviewer"
    with pytest.raises(Refused, match="403"):
        await admin.call("create_tenant", tenant_id="mine")


async def test_a_run_of_someone_without_keys_works(desk, signed_in):
    owner = signed_in(sub="quant", roles="coordinator")
    run = await owner.call("create_run", name="a", clock="2020-01-02")
    key = await owner.call("create_key", pool_id="alpha", agent_id="alpha", run_id=run["run_id"])

    assert (await Actor(desk.server, key["secret"]).store("Fill"))["known_at"].startswith("2020-01-02")


@pytest.mark.parametrize(
    ("fault", "status", "complaint"),
    [
        ({"exp": 1}, 401, "expired"),
        ({"exp": None}, 401, "malformed"),
        ({"exp": float("inf")}, 401, "malformed"),
        ({"nbf": 2**32}, 401, "not yet valid"),
        ({"aud": "another-service"}, 401, "another audience"),
        ({"aud": None}, 401, "no audience"),
        ({"aud": None, "client_id": "desk", "token_use": "access"}, 401, "no audience"),
        ({"aud": f"not-{AUDIENCE}"}, 401, "MEMORY_OIDC_AUDIENCE"),
        ({"iss": "another-provider"}, 401, "another issuer.*MEMORY_OIDC_ISSUER"),
        ({"kid": "ec", "algorithm": "ES256", "key": ec.generate_private_key(ec.SECP256R1())}, 401, "wrongly"),
        ({"algorithm": "none"}, 401, "wrongly signed"),
        ({"algorithm": "HS256", "key": SHARED_SECRET}, 401, "wrongly signed"),
        ({"algorithm": "HS256", "key": SHARED_SECRET, "kid": "shared"}, 401, "not signed by a key"),
        ({"roles": ["legacy"]}, 403, "access.memory.roles must name one of"),
        ({"team": None}, 403, "team must give one valid pool_id"),
        ({"team": ["alpha", "risk"]}, 403, "team must give one valid pool_id"),
        ({"sub": "two\nlines"}, 403, "sub must give one valid agent_id"),
        ({CLAIMS["tenant_id"]: "nobodys"}, 403, "tenant that does not exist"),
        ({CLAIMS["tenant_id"]: "default/entries"}, 403, "one valid tenant_id"),
    ],
)
async def test_a_faulty_token_is_refused_with_its_cause(signed_in, fault, status, complaint):
    with pytest.raises(Refused, match=complaint) as refusal:
        await signed_in(**fault).call("who_am_i")

    assert refusal.value.status == status


@pytest.mark.parametrize("algorithm", ["RS384", "RS512", "PS256", "PS512"])
async def test_an_rsa_key_serves_any_rsa_algorithm_unless_it_names_one(provider, signed_in, algorithm):
    named = {"kid": "rs256-only", "key": provider.keys["rsa"]}

    assert await signed_in(algorithm=algorithm, aud=["account", AUDIENCE]).call("who_am_i")
    assert await signed_in(**named).call("who_am_i")
    with pytest.raises(Refused, match="wrongly signed"):
        await signed_in(algorithm=algorithm, **named).call("who_am_i")


async def test_a_token_without_an_audience_needs_a_listed_client_and_to_be_an_access_token(
    other_server, provider
):
    settings = {
        "oidc_client_ids": ("desk",),
        "oidc_pool_id": "quants",
        "oidc_claims": {"role": "cognito:groups"},
    }
    cognito = {"aud": None, "client_id": "desk", "token_use": "access", "cognito:groups": ["staff", "agent"]}
    faults = {
        "MEMORY_OIDC_CLIENT_IDS": {"client_id": "another", "azp": "desk"},
        "not issued to a client": {"client_id": None},
        "token_use must be access": {"token_use": None},
        "another audience": {"aud": "desk", "client_id": None, "token_use": "id"},
    }
    async with other_server(oidc_issuer=provider.url, **settings) as server:
        me = await Actor(server, provider.token(None, **cognito)).call("who_am_i")

        assert (me["pool_id"], me["role"]) == ("quants", "agent")
        for complaint, fault in faults.items():
            with pytest.raises(Refused, match=complaint):
                await Actor(server, provider.token(None, **cognito | fault)).call("who_am_i")


def test_the_doctor_names_an_issuer_that_is_not_exact(provider):
    def findings(issuer):
        return list(doctor._sign_in(Settings(oidc_issuer=issuer, oidc_audience=AUDIENCE)))

    assert findings(provider.url)[0][0] == "ok"
    with pytest.raises(StartupError, match=f"must be exactly {provider.url}$"):
        findings(f"{provider.url}/")


async def test_without_a_provider_no_token_counts(server, signed_in):
    refused = await server.client(signed_in().secret).get("/v1/me")

    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")


async def test_a_stream_ends_with_its_token(desk, signed_in):
    await signed_in().store("In time", symbols="EXPIRY")

    async with watch(signed_in(exp=time.time() + 3), after_seq=0, symbols="EXPIRY") as stream:
        assert texts(await take(stream, 1)) == ["In time"]
        with pytest.raises(Unauthenticated, match="Resume the stream"):
            await take(stream, 1)


async def test_the_official_mcp_client_finds_the_provider_and_signs_in(service, provider, signed_in):
    provider.granted, url = signed_in(sub="editor").secret, f"{service.url}/mcp"
    auth = ClientCredentialsOAuthProvider(url, Tokens(), "editor", "its secret", issuer=provider.url)

    async with (
        httpx2.AsyncClient(auth=auth, trust_env=False, verify=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        me = await client.call_tool("who_am_i", {})

    assert me.structured_content["agent_id"] == "editor"
    challenge = (await service.client().post("/mcp")).headers["www-authenticate"]
    metadata, scope = f"{service.url}/.well-known/oauth-protected-resource/mcp", " ".join(SCOPES)
    assert challenge == f'Bearer resource_metadata="{metadata}", scope="{scope}"'
    assert (await service.client().get(metadata)).json()["scopes_supported"] == list(SCOPES)
    assert provider.asked["scope"] == [scope]


async def test_new_keys_are_fetched_but_unknown_ones_cannot_flood_the_provider(provider, monkeypatch):
    keys = oidc.SigningKeys(provider.url, None)
    await keys.named("rsa")
    monkeypatch.setitem(provider.keys, "new", ec.generate_private_key(ec.SECP256R1()))
    asked = provider.key_requests

    too_soon = await asyncio.gather(*(keys.named("new") for _ in range(20)), return_exceptions=True)
    assert ({type(error) for error in too_soon}, provider.key_requests) == ({Unauthenticated}, asked)

    monkeypatch.setattr(oidc, "ASK_AGAIN_SECONDS", 0)
    assert (await keys.named("new")).key_id == "new"
    monkeypatch.delitem(provider.keys, "new")
    monkeypatch.setattr(oidc, "FRESH_SECONDS", 0)
    with pytest.raises(Unauthenticated):
        await keys.named("new")


async def test_known_keys_outlast_an_outage_of_the_provider_for_a_while(provider, monkeypatch):
    keys = oidc.SigningKeys("an issuer that is not asked", f"{provider.url}/keys")
    await keys.named("rsa")
    monkeypatch.setattr(provider, "is_down", True)
    monkeypatch.setattr(oidc, "ASK_AGAIN_SECONDS", 0)
    monkeypatch.setattr(oidc, "FRESH_SECONDS", 0)

    assert (await keys.named("rsa")).key_id == "rsa"
    monkeypatch.setattr(oidc, "USABLE_SECONDS", 0)
    with pytest.raises(Unavailable):
        await keys.named("rsa")


async def test_a_misspelt_part_in_the_claims_stops_the_start(other_server, provider):
    with pytest.raises(StartupError, match="not pool"):
        async with other_server(oidc_issuer=provider.url, oidc_audience=AUDIENCE, oidc_claims={"pool": "t"}):
            pass
