"""Convert the MCP tools on standard input with a framework's own code, and print their schemas."""

import json
import sys


def openai_agents(tool):
    from agents.mcp import MCPServerStreamableHttp, MCPUtil
    from mcp_types import Tool

    never_connected = MCPServerStreamableHttp({"url": "http://127.0.0.1/mcp/compact"})
    converted = MCPUtil.to_function_tool(
        Tool.model_validate(tool), never_connected, convert_schemas_to_strict=True
    )
    assert converted.strict_json_schema, f"{tool['name']} fell back to a schema that is not strict"
    return converted.params_json_schema


def google_adk(tool):
    from google.adk.tools._gemini_schema_util import _to_gemini_schema

    # For the stricter of Gemini's two forms of declaration, which takes a subset of OpenAPI.
    return _to_gemini_schema(tool["inputSchema"]).model_dump(mode="json", exclude_none=True)


convert = {"openai-agents": openai_agents, "google-adk": google_adk}[sys.argv[1]]
json.dump([convert(tool) for tool in json.load(sys.stdin)], sys.stdout)
