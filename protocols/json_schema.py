"""What OpenAPI and the MCP tool list both need of JSON Schema."""

from typing import Any

Schema = dict[str, Any]


def without_null(field: Schema) -> Schema:
    """An optional field's schema as that of its value alone."""
    schema = {key: value for key, value in field.items() if (key, value) != ("default", None)}
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del schema["anyOf"]
        return choices[0] | schema
    return schema
