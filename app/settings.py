"""The service's settings, read from the environment. Those that the store acts on are in store/options.py.

Each class is one table of docs/settings.md. After a change, run `python -m tests.app.settings_page`.
"""

# ruff: noqa: RUF009 (`setting` returns a dataclass field, not a shared default)

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from ..schema.errors import StartupError
from ..store import environment
from ..store.environment import Variable, base_url, http_url, one_of, setting
from ..store.options import StoreOptions

MIN_KEY_LENGTH = 32
_MCP_TOOLSETS = ("sessions", "workspace", "research", "legacy")


class SettingsError(StartupError):
    """A setting is wrong. The message is one line that names its variable."""


def _folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _folder_setting(name: str, xdg_variable: str, fallback: str) -> Path:
    def default() -> Path:
        return Path(os.environ.get(xdg_variable) or Path.home() / fallback) / "finagent-memory"

    return setting(name, _folder, default, default_text=f"`~/{fallback}/finagent-memory`")


def _log_format(text: str) -> str:
    # The FinAgent manual tells its users to export LOG_FORMAT=detailed.
    return "text" if text.lower() == "detailed" else one_of("text", "json")(text)


def _items(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _origins(text: str) -> tuple[str, ...]:
    return tuple(item if item == "*" else base_url(item) for item in _items(text))


def _key(text: str) -> str:
    if len(text) < MIN_KEY_LENGTH or not re.fullmatch(r"[!-~]+", text):
        raise ValueError(
            f"{MIN_KEY_LENGTH} or more ASCII characters without spaces, or unset to have one made"
        )
    return text


def _rate(text: str) -> float:
    if (rate := environment.number(text)) <= 0:
        raise ValueError("a number above 0, or unset for no limit")
    return rate


def _toolsets(text: str) -> tuple[str, ...]:
    names = _items(text.lower())
    if not set(names) <= set(_MCP_TOOLSETS):
        raise ValueError(f"a comma-separated choice of {', '.join(_MCP_TOOLSETS)}")
    return names


def _claims(text: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    claims = {name.strip(): claim.strip() for name, _, claim in pairs}
    if not all(name and claim for name, claim in claims.items()):
        raise ValueError("comma-separated name=claim pairs, such as agent_id=sub,pool_id=team")
    return claims


def _groups(text: str) -> dict[str, str]:
    pairs = [item.rsplit("=", 1) for item in text.split(",") if item.strip()]
    groups = {pair[0].strip(): pair[-1].strip() for pair in pairs}
    if not groups or len(groups) < len(pairs) or not all(group and name for group, name in groups.items()):
        raise ValueError("comma-separated group=name pairs, with each group once")
    return groups


def _scopes(text: str) -> tuple[str, ...]:
    # They are quoted in a header, which RFC 6750 limits to these characters.
    if not all(re.fullmatch(r"[!#-\[\]-~]+", scope) for scope in _items(text)):
        raise ValueError("scopes in ASCII, without quotes or backslashes, separated by spaces or commas")
    return _items(text)


def _bolt_uri(text: str) -> str:
    schemes = tuple(base + tls for base in ("bolt", "neo4j") for tls in ("", "+s", "+ssc"))
    if not environment.is_url(text, schemes) or "@" in text:
        raise ValueError("like bolt://host:7687 or neo4j+s://host, with no user or password in it")
    return text


def _heap(text: str) -> str:
    size = re.fullmatch(r"([0-9]{1,6})([mg])b?", text.lower())
    if not size or int(size[1]) * (1024 if size[2] == "g" else 1) < 256:
        raise ValueError("a size of 256m or more, such as 512m or 4g")
    return size[1] + size[2]


_port = environment.integer(0, 65535)


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    data_dir: Path = _folder_setting("MEMORY_DATA_DIR", "XDG_DATA_HOME", ".local/share")
    """Keys, logs and the managed Neo4j's data. Follows `XDG_DATA_HOME`."""
    cache_dir: Path = _folder_setting("MEMORY_CACHE_DIR", "XDG_CACHE_HOME", ".cache")
    """Downloads. Servers may share this folder. Follows `XDG_CACHE_HOME`."""
    mirror_dir: Path | None = setting("MEMORY_MIRROR_DIR", _folder)
    """A folder to which every change is also appended."""
    log_level: str = setting("LOG_LEVEL", one_of("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"), "INFO")
    """`DEBUG`, `INFO`, `WARNING`, `ERROR` or `CRITICAL`."""
    log_format: str = setting("LOG_FORMAT", _log_format, "text")
    """`text` or `json`. `detailed` is another name for `text`."""


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    host: str = setting("MEMORY_HOST", lambda text: text.strip("[]"), "127.0.0.1")
    """The address to listen on. Beyond loopback, put a TLS proxy in front: keys travel in headers."""
    port: int = setting("MEMORY_SERVER_PORT", _port, 8000)
    """The port for REST, MCP and A2A. `0` picks a free one."""
    public_url: str | None = setting("MEMORY_PUBLIC_URL", base_url)
    """The URL that callers use, if the server is behind a proxy."""
    allowed_hosts: tuple[str, ...] = setting("MEMORY_ALLOWED_HOSTS", lambda text: _items(text.lower()), ())
    """Further names accepted in the `Host` header."""
    allowed_origins: tuple[str, ...] = setting("MEMORY_ALLOWED_ORIGINS", _origins, ())
    """Further web origins that may call, such as `https://desk.example`."""
    admin_key: str | None = setting("MEMORY_ADMIN_KEY", _key, secret=True, default_text="made on first start")
    """The first admin key, of 32 or more characters. When it is set, no key files are written."""
    rate_limit: float | None = setting("MEMORY_RATE_LIMIT", _rate)
    """Requests a second for each key."""
    mcp_toolsets: tuple[str, ...] = setting("MEMORY_MCP_TOOLSETS", _toolsets, ())
    """More MCP tools to list: `sessions`, `workspace`, `research`, `legacy`."""
    extensions: tuple[str, ...] = setting("MEMORY_EXTENSIONS", _items, ())
    """Python modules that declare operations of your own."""
    oidc_issuer: str | None = setting("MEMORY_OIDC_ISSUER", http_url)
    """Accept bearer tokens from this identity provider. Requires one of the next two, or both."""
    oidc_audience: str | None = setting("MEMORY_OIDC_AUDIENCE", str, requires="MEMORY_OIDC_ISSUER")
    """The audience that tokens must name."""
    oidc_client_ids: tuple[str, ...] = setting(
        "MEMORY_OIDC_CLIENT_IDS", _items, (), requires="MEMORY_OIDC_ISSUER"
    )
    """Accept only these clients' tokens. Their access tokens may then lack an audience, as Cognito's do."""
    oidc_scopes: tuple[str, ...] = setting("MEMORY_OIDC_SCOPES", _scopes, (), requires="MEMORY_OIDC_ISSUER")
    """The scopes that MCP clients are told to ask the provider for."""
    oidc_jwks_url: str | None = setting(
        "MEMORY_OIDC_JWKS_URL", http_url, requires="MEMORY_OIDC_ISSUER", default_text="discovered"
    )
    """Where the provider's signing keys are."""
    oidc_claims: Mapping[str, str] = setting("MEMORY_OIDC_CLAIMS", _claims, dict[str, str])
    """Which claim gives each part of a caller, such as `agent_id=sub,pool_id=team`."""
    oidc_pool_id: str | None = setting("MEMORY_OIDC_POOL_ID", str, requires="MEMORY_OIDC_ISSUER")
    """One pool for everyone who signs in, instead of a claim."""
    oidc_pools: Mapping[str, str] = setting(
        "MEMORY_OIDC_POOLS", _groups, dict[str, str], requires="MEMORY_OIDC_ISSUER"
    )
    """Which values of the pool's claim count, and the pool that each gives, such as `Rates Desk=rates`."""
    oidc_roles: Mapping[str, str] = setting(
        "MEMORY_OIDC_ROLES", _groups, dict[str, str], requires="MEMORY_OIDC_ISSUER"
    )
    """The same for the role's claim, such as `Traders=agent,Risk=reviewer`."""

    @property
    def on_loopback(self) -> bool:
        """Whether only this machine can connect to the server."""
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


@dataclass(frozen=True, kw_only=True)
class Neo4jSettings:
    neo4j_uri: str | None = setting("NEO4J_URI", _bolt_uri, requires="NEO4J_PASSWORD")
    """A Neo4j of your own, 5.26 or later. If this is unset, the service runs one itself."""
    neo4j_user: str = setting("NEO4J_USER", str, "neo4j", alias="NEO4J_USERNAME")  # Aura's spelling
    """The user on that server."""
    neo4j_password: str | None = setting("NEO4J_PASSWORD", str, secret=True)
    """That user's password."""
    neo4j_database: str = setting("NEO4J_DATABASE", str, "neo4j")
    """The database on that server."""
    neo4j_heap: str = setting("MEMORY_NEO4J_HEAP", _heap, "1g")
    """The managed Neo4j's largest heap. Its page cache may grow to the same size."""
    maven_url: str | None = setting("MEMORY_MAVEN_URL", base_url, secret=True, default_text="Maven Central")
    """A mirror to download the managed Neo4j from. The checksums still apply."""


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    embedding_model: str = setting("MEMORY_EMBEDDING_MODEL", str, "Xenova/all-MiniLM-L6-v2")
    """A hub name, a folder, a model's name at an endpoint, or `none` for keywords alone."""
    embedding_url: str | None = setting("MEMORY_EMBEDDING_URL", base_url, requires="MEMORY_EMBEDDING_MODEL")
    """An OpenAI-compatible endpoint that serves that model."""
    embedding_api_key: str | None = setting("MEMORY_EMBEDDING_API_KEY", str, secret=True)
    """That endpoint's API key."""
    rerank_model: str | None = setting("MEMORY_RERANK_MODEL", str)
    """A cross-encoder that reorders the best results."""


@dataclass(frozen=True, kw_only=True)
class LegacySettings:
    legacy: bool = setting("MEMORY_LEGACY", environment.boolean, False)
    """Serve callers without a key, in one confined tenant, and listen on the two ports below."""
    legacy_allow_remote: bool = setting("MEMORY_LEGACY_ALLOW_REMOTE", environment.boolean, False)
    """Allow that on an address other than loopback."""
    mcp_server_port: int = setting("MCP_SERVER_PORT", _port, 8001)
    """The old MCP port."""
    a2a_server_port: int = setting("A2A_SERVER_PORT", _port, 8002)
    """The old A2A port."""


@dataclass(frozen=True, kw_only=True)
class Settings(LegacySettings, StoreOptions, ModelSettings, Neo4jSettings, NetworkSettings, FileSettings):
    @classmethod
    def from_environment(cls, environ: Mapping[str, str] | None = None) -> Self:
        """Read the settings; an empty variable counts as unset. Raises `SettingsError`."""
        environ = os.environ if environ is None else environ
        values: dict[str, Any] = {}
        for name, field in VARIABLES.items():
            if text := environ.get(name, "").strip():
                try:
                    values[field] = DECLARED[field].parse(text)
                except ValueError as problem:
                    # The value is left out: it may be a secret, or a URL that holds one.
                    raise SettingsError(f"{name} must be {problem}.") from None
        for variable in (DECLARED[field] for field in values):
            if variable.requires and VARIABLES[variable.requires] not in values:
                raise SettingsError(f"{variable.name} is set, so {variable.requires} must be set too.")
        if values.get("oidc_issuer") and not (values.get("oidc_audience") or values.get("oidc_client_ids")):
            raise SettingsError(
                "MEMORY_OIDC_ISSUER is set, so MEMORY_OIDC_AUDIENCE must be set too, "
                "or MEMORY_OIDC_CLIENT_IDS if its tokens name no audience."
            )
        return cls(**values)

    def to_environment(self) -> dict[str, str]:
        """The variables from which a child process reads these same settings."""
        return {name: _as_text(getattr(self, field)) for name, field in VARIABLES.items()}

    def ports(self) -> dict[str, int]:
        """The ports to listen on, by field name. Raises `SettingsError` if listening would be unsafe."""
        if not self.legacy:
            return {"port": self.port}
        if not (self.on_loopback or self.legacy_allow_remote):
            raise SettingsError(
                f"MEMORY_LEGACY serves callers without a key, and MEMORY_HOST={self.host} is not loopback. "
                "If you trust everyone who can reach it, set MEMORY_LEGACY_ALLOW_REMOTE=1."
            )
        return {field: getattr(self, field) for field in ("port", "mcp_server_port", "a2a_server_port")}


# Each field's variable, and each variable's field. An alias comes first, so that the main name overrides it.
DECLARED: Mapping[str, Variable] = {field.name: field.metadata["variable"] for field in fields(Settings)}
VARIABLES = {name: field for field, each in DECLARED.items() for name in (each.alias, each.name) if name}


def _as_text(value: tuple[str, ...] | dict[str, str] | str | float | Path | ZoneInfo | None) -> str:
    match value:
        case None:
            return ""
        case tuple():
            return ",".join(value)
        case dict():
            return ",".join(f"{name}={claim}" for name, claim in value.items())
        case bool():
            return str(int(value))
        case float():
            return f"{value:.9f}".rstrip("0").rstrip(".")
        case _:
            return str(value)
