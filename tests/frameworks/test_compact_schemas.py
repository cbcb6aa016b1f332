"""The compact tools' schemas, in the frameworks' own converters. Run by `make test-frameworks`."""

import json
import subprocess
from pathlib import Path

import pytest

from finagent_memory.protocols.mcp.compact.tools import TOOLS
from tests.frameworks.test_frameworks import ENVIRONMENTS, NO_TELEMETRY

pytestmark = pytest.mark.skipif(not ENVIRONMENTS, reason="`make test-frameworks` installs the frameworks")


@pytest.mark.parametrize("framework", ["openai-agents", "google-adk"])
def test_a_strict_conversion_keeps_every_argument(framework, tmp_path):
    tools = [tool.listed.model_dump(by_alias=True, exclude_none=True) for tool in TOOLS.values()]
    python = Path(ENVIRONMENTS, framework, "bin/python").absolute()
    command = [python, Path(__file__).parent / "programs/convert_tools.py", framework]
    env = NO_TELEMETRY | {"HOME": str(tmp_path)}

    result = subprocess.run(command, input=json.dumps(tools), env=env, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    for tool, converted in zip(tools, json.loads(result.stdout), strict=True):
        fields = tool["inputSchema"]["properties"]
        assert converted["properties"].keys() == fields.keys()
        if framework == "openai-agents":
            assert (set(converted["required"]), converted["additionalProperties"]) == (set(fields), False)
        else:
            assert "additional_properties" not in converted
