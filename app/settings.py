"""Every setting of the service, read from the environment and checked once."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..schema.errors import StartupError

MIN_KEY_LENGTH = 32
MCP_TOOLSETS = ("sessions", "workspace", "legacy")


class SettingsError(StartupError):
    """A setting is wrong. The message is one line that names its variable."""


def _user_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "finagent-memory"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/settings.md describes each field under the name of its variable."""

    data_dir: Path = field(default_factory=lambda: _user_folder("XDG_DATA_HOME", ".local/share"))
    cache_dir: Path = field(default_factory=lambda: _user_folder("XDG_CACHE_HOME", ".cache"))
    timezone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    log_level: str = "INFO"
    log_format: Literal["text", "json"] = "text"

    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    admin_key: str | None = field(default=None, repr=False)
    rate_limit: float | None = None
    mcp_toolsets: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()

    oidc_issuer: str | None = None
    oidc_audience: str | None = None
    oidc_jwks_url: str | None = None
    oidc_claims: Mapping[str, str] = field(default_factory=dict[str, str], hash=False)

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: str | None = field(default=None, repr=False)
    neo4j_database: str = "neo4j"
    neo4j_heap: str = "1g"
    maven_url: str | None = field(default=None, repr=False)

    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    embedding_url: str | None = None
    embedding_api_key: str | None = field(default=None, repr=False)
    rerank_model: str | None = None
    projection_budget_mb: int = 2048
    receipt_retention_days: int = 90
    mirror_dir: Path | None = None

    session_idle_seconds: int = 3600
    context_manager_mode: Literal["unified", "mem0"] = "unified"
    mem0_context_token_limit: int = 100_000
    mem0_compression_target_ratio: float = 0.7
    mem0_compression_max_chars: int = 4000
    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: str | None = field(default=None, repr=False)

    legacy: bool = False
    legacy_allow_remote: bool = False
    mcp_server_port: int = 8001
    a2a_server_port: int = 8002

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] | None = None) -> Self:
        """Read the settings; an empty variable counts as unset. Raises `SettingsError`."""
        environ = os.environ if environ is None else environ
        values: dict[str, Any] = {}
        for variable, parse in VARIABLES.items():
            if text := environ.get(variable, "").strip():
                try:
                    values[_field_name(variable)] = parse(text)
                except ValueError as problem:
                    # The value is left out: it may be a secret, or a URL that holds one.
                    raise SettingsError(f"{variable} must be {problem}.") from None
        for variable, companion in _COMPANIONS:
            if _field_name(variable) in values and _field_name(companion) not in values:
                raise SettingsError(f"{variable} is set, so {companion} must be set too.")
        return cls(**values)

    def to_environment(self) -> dict[str, str]:
        """The variables from which a child process reads these same settings."""
        return {variable: _spell(getattr(self, _field_name(variable))) for variable in VARIABLES}

    @property
    def on_loopback(self) -> bool:
        """Whether only this machine can reach the server."""
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


# Each parser raises a ValueError that completes the sentence "VARIABLE must be ...".


def _whole(lowest: float = -math.inf, highest: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if re.fullmatch(r"-?[0-9]{1,18}", text) and lowest <= int(text) <= highest:
            return int(text)
        if highest < math.inf:
            raise ValueError(f"a whole number from {lowest} to {highest}")
        raise ValueError("a whole number" + (f", {lowest} or more" if lowest > -math.inf else ""))

    return parse


def _number(text: str) -> float:
    if not re.fullmatch(r"-?([0-9]{1,18}\.?[0-9]*|\.[0-9]+)", text):
        raise ValueError("a number, such as 0.5 or 20")
    return float(text)


def _rate(text: str) -> float:
    if (rate := _number(text)) <= 0:
        raise ValueError("a number above 0, or unset for no limit")
    return rate


def _choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        for choice in choices:
            if text.lower() == choice.lower():
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return parse


def _log_format(text: str) -> str:
    # The FinAgent manual tells its users to export LOG_FORMAT=detailed.
    return "text" if text.lower() == "detailed" else _choice("text", "json")(text)


def _switch(text: str) -> bool:
    on, off = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
    if text.lower() not in on + off:
        raise ValueError("1 or 0")
    return text.lower() in on


def _items(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _toolsets(text: str) -> tuple[str, ...]:
    names = _items(text.lower())
    if not set(names) <= set(MCP_TOOLSETS):
        raise ValueError(f"a comma-separated choice of {', '.join(MCP_TOOLSETS)}")
    return names


def _pairs(text: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    claims = {name.strip(): claim.strip() for name, _, claim in pairs}
    if not all(name and claim for name, claim in claims.items()):
        raise ValueError("comma-separated name=claim pairs, such as agent_id=sub,pool_id=team")
    return claims


def _folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def parse_zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("a time zone's name, such as UTC or America/New_York") from None


def _has_scheme_and_host(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _url(text: str) -> str:
    if not _has_scheme_and_host(text, ("http", "https")):
        raise ValueError("a URL that starts with http:// or https://")
    return text


def _base_url(text: str) -> str:
    return _url(text).rstrip("/")


def _origins(text: str) -> tuple[str, ...]:
    return tuple(item if item == "*" else _base_url(item) for item in _items(text))


def _bolt_uri(text: str) -> str:
    schemes = tuple(base + tls for base in ("bolt", "neo4j") for tls in ("", "+s", "+ssc"))
    if not _has_scheme_and_host(text, schemes) or "@" in text:
        raise ValueError("like bolt://host:7687 or neo4j+s://host, with no user or password in it")
    return text


def _key(text: str) -> str:
    if len(text) < MIN_KEY_LENGTH or not re.fullmatch(r"[!-~]+", text):
        raise ValueError(
            f"{MIN_KEY_LENGTH} or more ASCII characters without spaces, or unset to have one made"
        )
    return text


def _heap(text: str) -> str:
    size = re.fullmatch(r"([0-9]{1,6})([mg])b?", text.lower())
    if not size or int(size[1]) * (1024 if size[2] == "g" else 1) < 256:
        raise ValueError("a size of 256m or more, such as 512m or 4g")
    return size[1] + size[2]


_port = _whole(0, 65535)

VARIABLES: Mapping[str, Callable[[str], object]] = {
    "MEMORY_DATA_DIR": _folder,
    "MEMORY_CACHE_DIR": _folder,
    "MEMORY_TIMEZONE": parse_zone,
    "LOG_LEVEL": _choice("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"),
    "LOG_FORMAT": _log_format,
    "MEMORY_HOST": lambda text: text.strip("[]"),
    "MEMORY_SERVER_PORT": _port,
    "MEMORY_PUBLIC_URL": _base_url,
    "MEMORY_ALLOWED_HOSTS": lambda text: _items(text.lower()),
    "MEMORY_ALLOWED_ORIGINS": _origins,
    "MEMORY_ADMIN_KEY": _key,
    "MEMORY_RATE_LIMIT": _rate,
    "MEMORY_MCP_TOOLSETS": _toolsets,
    "MEMORY_EXTENSIONS": _items,
    "MEMORY_OIDC_ISSUER": _url,
    "MEMORY_OIDC_AUDIENCE": str,
    "MEMORY_OIDC_JWKS_URL": _url,
    "MEMORY_OIDC_CLAIMS": _pairs,
    "NEO4J_URI": _bolt_uri,
    "NEO4J_USERNAME": str,  # as Aura spells it; NEO4J_USER comes later, and so wins
    "NEO4J_USER": str,
    "NEO4J_PASSWORD": str,
    "NEO4J_DATABASE": str,
    "MEMORY_NEO4J_HEAP": _heap,
    "MEMORY_MAVEN_URL": _base_url,
    "MEMORY_EMBEDDING_MODEL": str,
    "MEMORY_EMBEDDING_URL": _base_url,
    "MEMORY_EMBEDDING_API_KEY": str,
    "MEMORY_RERANK_MODEL": str,
    "MEMORY_PROJECTION_BUDGET_MB": _whole(1),
    "MEMORY_RECEIPT_RETENTION_DAYS": _whole(0, 36500),
    "MEMORY_MIRROR_DIR": _folder,
    "MEMORY_SESSION_IDLE_SECONDS": _whole(0),
    "CONTEXT_MANAGER_MODE": _choice("unified", "mem0"),
    # These three bend a value into range, as the system that they come from does.
    "MEM0_CONTEXT_TOKEN_LIMIT": lambda text: max(_whole()(text), 2000),
    "MEM0_COMPRESSION_TARGET_RATIO": lambda text: min(max(_number(text), 0.4), 0.9),
    "MEM0_COMPRESSION_MAX_CHARS": lambda text: max(_whole()(text), 500),
    "MEMORY_LLM_URL": _base_url,
    "MEMORY_LLM_MODEL": str,
    "MEMORY_LLM_API_KEY": str,
    "MEMORY_LEGACY": _switch,
    "MEMORY_LEGACY_ALLOW_REMOTE": _switch,
    "MCP_SERVER_PORT": _port,
    "A2A_SERVER_PORT": _port,
}

_COMPANIONS = (
    ("NEO4J_URI", "NEO4J_PASSWORD"),
    ("MEMORY_EMBEDDING_URL", "MEMORY_EMBEDDING_MODEL"),
    ("MEMORY_LLM_URL", "MEMORY_LLM_MODEL"),
    ("MEMORY_OIDC_ISSUER", "MEMORY_OIDC_AUDIENCE"),
    ("MEMORY_OIDC_AUDIENCE", "MEMORY_OIDC_ISSUER"),
    ("MEMORY_OIDC_JWKS_URL", "MEMORY_OIDC_ISSUER"),
)


def _field_name(variable: str) -> str:
    irregular = {"MEMORY_SERVER_PORT": "port", "NEO4J_USERNAME": "neo4j_user"}
    return irregular.get(variable) or variable.removeprefix("MEMORY_").lower()


def _spell(value: tuple[str, ...] | dict[str, str] | str | float | Path | ZoneInfo | None) -> str:
    match value:
        case None:
            return ""
        case tuple():
            return ",".join(value)
        case dict():
            return ",".join(f"{name}={claim}" for name, claim in value.items())
        case float():
            return f"{value:.9f}"
        case _:
            return str(value)
