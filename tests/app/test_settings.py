import re
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from finagent_memory.app.settings import VARIABLES, Settings, SettingsError
from tests.app.settings_page import PAGE, with_current_tables

SECRET = "s3cret-" * 5
CHANGED = {
    "MEMORY_DATA_DIR": "/srv/desk memory",
    "MEMORY_TIMEZONE": "America/New_York",
    "MEMORY_SERVER_PORT": "0",
    "MEMORY_PUBLIC_URL": "https://memory.example/",
    "MEMORY_ALLOWED_HOSTS": "A.example, b.example",
    "MEMORY_ADMIN_KEY": SECRET,
    "MEMORY_RATE_LIMIT": "0.5",
    "MEMORY_LEGACY": "true",
    "MEMORY_OIDC_CLAIMS": "agent_id=sub, role=https://id.example/role",
    "MEMORY_EMBEDDING_API_KEY": SECRET,
    "MEMORY_LLM_API_KEY": SECRET,
    "MEMORY_MAVEN_URL": f"https://desk:{SECRET}@mirror.example/maven",
    "NEO4J_URI": "neo4j+s://graph.example",
    "NEO4J_USERNAME": "desk",
    "NEO4J_PASSWORD": SECRET,
    "LOG_LEVEL": "debug",
}


def test_empty_variables_count_as_unset():
    assert Settings.from_environment(dict.fromkeys(VARIABLES, "")) == Settings()


def test_variables_become_typed_values():
    settings = Settings.from_environment(CHANGED)

    assert settings.data_dir == Path("/srv/desk memory")
    assert settings.timezone == ZoneInfo("America/New_York")
    assert settings.public_url == "https://memory.example"
    assert settings.allowed_hosts == ("a.example", "b.example")
    assert settings.oidc_claims == {"agent_id": "sub", "role": "https://id.example/role"}
    assert (settings.port, settings.rate_limit, settings.legacy) == (0, 0.5, True)
    assert (settings.neo4j_user, settings.log_level) == ("desk", "DEBUG")


@pytest.mark.parametrize("environ", [{}, CHANGED])
def test_a_child_process_reads_the_same_settings(environ):
    settings = Settings.from_environment(environ)

    assert Settings.from_environment(settings.to_environment()) == settings


def test_secrets_stay_out_of_repr():
    shown = repr(Settings.from_environment(CHANGED))

    assert "graph.example" in shown
    assert SECRET not in shown


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("MEMORY_SERVER_PORT", "http"),
        ("MEMORY_SERVER_PORT", "65536"),
        ("MEMORY_TIMEZONE", "Europe"),
        ("MEMORY_TIMEZONE", "../../etc/hosts"),
        ("MEMORY_ADMIN_KEY", "hunter2"),
        ("MEMORY_LEGACY", "maybe"),
        ("MEMORY_RATE_LIMIT", "nan"),
        ("MEMORY_RATE_LIMIT", "-1"),
        ("MEMORY_MCP_TOOLSETS", "sessions,files"),
        ("MEMORY_NEO4J_HEAP", "64m"),
        ("MEMORY_PUBLIC_URL", "memory.example"),
        ("MEMORY_OIDC_CLAIMS", "subject"),
        ("NEO4J_URI", "http://graph.example:7474"),
        ("NEO4J_URI", "bolt://neo4j:hunter2@graph.example"),
        ("LOG_FORMAT", "xml"),
    ],
)
def test_a_bad_value_gets_one_line_that_names_its_variable_and_does_not_repeat_it(variable, value):
    with pytest.raises(SettingsError, match=rf"^{variable} must be [^\n]+\.$") as refusal:
        Settings.from_environment({variable: value})

    assert value not in str(refusal.value)


def test_an_external_neo4j_has_no_default_password():
    with pytest.raises(SettingsError, match="NEO4J_PASSWORD must be set"):
        Settings.from_environment({"NEO4J_URI": "bolt://graph.example"})


def test_the_original_systems_values_are_accepted():
    settings = Settings.from_environment(
        {
            "LOG_FORMAT": "detailed",
            "MEM0_CONTEXT_TOKEN_LIMIT": "10",
            "MEM0_COMPRESSION_TARGET_RATIO": "0.99",
            "MEM0_COMPRESSION_MAX_CHARS": "0",
        }
    )

    assert settings.log_format == "text"
    assert settings.mem0_context_token_limit == 2000
    assert settings.mem0_compression_target_ratio == 0.9
    assert settings.mem0_compression_max_chars == 500


def test_the_main_name_of_a_variable_overrides_its_alias():
    assert Settings.from_environment({"NEO4J_USER": "main", "NEO4J_USERNAME": "alias"}).neo4j_user == "main"


def test_the_manual_has_every_setting_as_it_is_declared():
    page = PAGE.read_text()
    stale = page.replace("| `8000` |", "| `80` |")

    assert with_current_tables(stale) == page != stale, "Run `python -m tests.app.settings_page`."
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    assert VARIABLES.keys() <= set(re.findall(r"`(\w+)`", rows)), "A setting has no docstring, or no table."
