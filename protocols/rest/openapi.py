"""The OpenAPI 3.1 description of the REST routes."""

from collections.abc import Iterable

import msgspec
from starlette.routing import compile_path

from ...schema import limits
from ...schema.errors import Problem
from ...schema.feed import FeedEvent, Watch
from .. import about
from ..json_schema import Schema, without_null
from ..operation import Operation, Route
from ..wire.responses import PROBLEM_MEDIA_TYPE
from . import events
from .examples import EXAMPLES
from .routes import travels_raw

_COMPONENTS = "#/components/schemas/"
_KEYS = (
    "\n\nPress **Authorize** and paste an API key. The server's first keys are `admin.key` and `agent.key` in"
    " its data folder, and `finagent-memory keys create --pool alpha --agent momentum` makes another."
)
_RAW: Schema = {"*/*": {"schema": {"type": "string", "format": "binary"}}}
_PROBLEM: Schema = {"$ref": "#/components/responses/Problem"}
_IDEMPOTENCY_KEY: Schema = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry safe: the same key and request give the first reply again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": limits.IDEMPOTENCY_KEY_CHARS},
}


def describe(operations: Iterable[Operation]) -> Schema:
    routed = [(operation, operation.route) for operation in operations if operation.route]
    kinds = [kind for operation, _ in routed for kind in (operation.input, operation.output)]
    (problem, watch, event, *references), components = msgspec.json.schema_components(
        [Problem, Watch, FeedEvent, *kinds], ref_template=_COMPONENTS + "{name}"
    )
    paths: dict[str, Schema] = {}
    for (operation, route), request, reply in zip(routed, references[::2], references[1::2], strict=True):
        summary, _, details = operation.description.partition("\n\n")
        paths.setdefault(compile_path(route.path)[1], {})[route.method.lower()] = {
            "operationId": operation.name,
            "tags": [operation.subject],
            "summary": summary,
            "description": f"{details}\n\nNeeds the permission `{operation.needs}`.".lstrip(),
            **_request(operation, route, request, components[request["$ref"].removeprefix(_COMPONENTS)]),
            "responses": _responses(operation, reply),
        }
    paths[events.PATH] = {"get": _stream(components[watch["$ref"].removeprefix(_COMPONENTS)], event)}
    return {
        "openapi": "3.1.0",
        "info": {"title": about.NAME, "version": about.VERSION, "description": about.SUMMARY + _KEYS},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {
                "Problem": {
                    "description": "A refusal or a failure. `code` is stable; `detail` says what to do.",
                    "content": {PROBLEM_MEDIA_TYPE: {"schema": problem}},
                }
            },
        },
    }


def _stream(watch: Schema, event: Schema) -> Schema:
    fields: dict[str, Schema] = watch["properties"]
    parameters = [_parameter(name, "query", field, required=False) for name, field in fields.items()]
    parameters.append(_parameter("Last-Event-ID", "header", fields["after"], required=False))
    # OpenAPI 3.1 cannot describe a sequence, so this is the schema of one event, as 3.2's `itemSchema` is.
    data = {"type": "string", "contentMediaType": "application/json", "contentSchema": event}
    frame = {"type": "object", "properties": {"id": {"type": "string"}, "data": data}}
    return {
        "operationId": "watch",
        "tags": ["events"],
        "summary": "Follow the events that this key may read, as server-sent events.",
        "description": f"{watch['description']} The reply does not end, so try it with `curl -N`.",
        "parameters": parameters,
        "responses": {
            "200": {
                "description": "A `FeedEvent` in each `data`. An event named `problem` ends the stream.",
                "content": {events.MEDIA_TYPE: {"schema": frame}},
            },
            "default": _PROBLEM,
        },
    }


def _request(operation: Operation, route: Route, reference: Schema, schema: Schema) -> Schema:
    in_path = compile_path(route.path)[2]
    fields: dict[str, Schema] = dict(schema["properties"])
    required = [name for name in schema["required"] if name not in in_path]
    parameters = [_parameter(name, "path", fields.pop(name), required=True) for name in in_path]
    if operation.writes:
        parameters.append(_IDEMPOTENCY_KEY)

    request: Schema = {"parameters": parameters}
    if travels_raw(operation.input):
        del fields["body"], fields["content_type"]
        request["requestBody"] = {
            "content": _RAW | _with_example(operation, reference) if operation.uploads else _RAW
        }
    elif route.method in ("POST", "PUT"):
        body = schema | {"properties": fields, "required": required} if in_path else reference
        content = _with_example(operation, body)
        if operation.name not in EXAMPLES and all(
            fields[name].get("type") == "string" and "enum" not in fields[name] for name in required
        ):
            # Swagger UI's own example fills every optional field, and so is refused.
            example = {name: fields[name].get("examples", ["string"])[0] for name in required}
            content["application/json"]["example"] = example
        request["requestBody"] = {"required": bool(required), "content": content}
        return request
    parameters += (
        _parameter(name, "query", field, required=name in required) for name, field in fields.items()
    )
    return request


def _parameter(name: str, place: str, field: Schema, *, required: bool) -> Schema:
    schema = without_null(field)
    parameter: Schema = {"name": name, "in": place, "required": required}
    if "description" in schema:
        parameter["description"] = schema.pop("description")
    if not required:
        schema.pop("examples", None)  # Swagger UI would fill them in, and so send them
    is_object = "$ref" in schema or schema.get("type") == "object"
    return parameter | ({"content": _json(schema)} if is_object else {"schema": schema})


def _responses(operation: Operation, output: Schema) -> Schema:
    content = _RAW if travels_raw(operation.output) else _json(output)
    responses: Schema = {}
    if operation.creates:
        responses["201"] = {"description": "Created.", "content": content}
        if "duplicate" in getattr(operation.output, "__struct_fields__", ()):
            responses["200"] = {"description": "It was there already.", "content": content}
    else:
        responses["200"] = {"description": "Done.", "content": content}
    return responses | {"default": _PROBLEM}


def _with_example(operation: Operation, schema: Schema) -> Schema:
    example = {"example": EXAMPLES[operation.name]} if operation.name in EXAMPLES else {}
    return {"application/json": {"schema": schema, **example}}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
