"""Describing an operation as an MCP tool. Each word costs an LLM tokens, so rare fields are left out."""

import msgspec
from mcp_types import Tool, ToolAnnotations

from ...schema.fields import Time
from ...schema.filters import Filters
from ...store.caller import Permission
from ..json_schema import Schema, without_null
from ..operation import Operation

_RARE = {"as_of_seq", "recorded_as_of", "ledger_hash", "ranker", "run_id", "run_seq", "basis", "pool_id"}
_COMMON_FILTERS = frozenset(
    {"agent_id", "kind", "symbols", "fact_key", "status", "known_after", "known_before", "settled"}
)
_RARE_OPTIONS = {"valid_at", "rerank", "relevant_only"}
_RARE_IN_FILTERED_READS = (set(Filters.__struct_fields__) - _COMMON_FILTERS) | _RARE_OPTIONS
_OMITTED_KEYWORDS = frozenset({"title", "minLength", "maxLength", "maxItems", "pattern", "examples"})
_TIME_EXAMPLES = msgspec.json.schema(Time)["examples"]
_TIME_HINT = "RFC 3339 time, or a date."


def tool_for(operation: Operation) -> Tool:
    deletes = operation.route is not None and operation.route.method in ("PUT", "DELETE")
    return Tool(
        name=operation.name,
        description=operation.description,
        input_schema=_input_schema(operation),
        annotations=ToolAnnotations(
            read_only_hint=not operation.writes,
            destructive_hint=operation.writes and (operation.needs is not Permission.WRITE or deletes),
            open_world_hint=False,
        ),
    )


def portable_schema(arguments: type[msgspec.Struct]) -> Schema:
    (root,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")
    return _portable(root, definitions)


def _input_schema(operation: Operation) -> Schema:
    schema = portable_schema(operation.input)
    rare = _RARE | _RARE_IN_FILTERED_READS if issubclass(operation.input, Filters) else _RARE
    required = schema["required"]
    fields = {name: schema["properties"][name] for name in required}
    fields |= {name: field for name, field in schema["properties"].items() if name not in rare}
    return {"type": "object", "properties": fields, "required": required}


def _portable(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Without the references, null unions and untyped values that several clients refuse."""
    schema = without_null(schema)
    if name := schema.pop("$ref", None):
        # Leaving the name out of the definitions ends the recursion of a struct that holds itself.
        others = {key: value for key, value in definitions.items() if key != name}
        return _portable(definitions.get(name, {}) | schema, others)
    if schema.get("examples") == _TIME_EXAMPLES:
        schema["description"] = f"{schema.get('description', '')} {_TIME_HINT}".lstrip()
    schema = {key: value for key, value in schema.items() if key not in _OMITTED_KEYWORDS}
    if "properties" in schema:
        schema["properties"] = {
            name: _portable(field, definitions) for name, field in schema["properties"].items()
        }
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _portable(schema[key], definitions)
    if "anyOf" in schema:
        schema["anyOf"] = [_portable(choice, definitions) for choice in schema["anyOf"]]
    elif "enum" in schema:
        schema.setdefault("type", "string" if isinstance(schema["enum"][0], str) else "integer")
    else:
        schema.setdefault("type", "object")
    return schema
