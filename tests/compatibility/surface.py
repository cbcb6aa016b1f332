"""All that a program may rely on, as a flat map from a place to its terms."""

import inspect
import re
from importlib import import_module
from typing import Unpack, get_args, get_origin

import click
import msgspec

from finagent_memory.app import cli
from finagent_memory.app.settings import VARIABLES
from finagent_memory.protocols.a2a.actions import ACTIONS
from finagent_memory.protocols.rest.openapi import describe
from finagent_memory.protocols.table import load_operations
from finagent_memory.schema.errors import ServiceError

from .rules import LOWER_BOUNDS, UPPER_BOUNDS

MODULES = ("client", "client.langgraph", "client.tradingagents", "protocols.extensions")
PROTOCOL_METHODS = ("__init__", "__enter__", "__aenter__", "__iter__", "__aiter__")


def current() -> dict[str, dict]:
    operations = load_operations(()).values()
    parts = (
        _routes(operations),
        _tools(operations),
        _errors(ServiceError),
        _python(),
        _commands(),
        _settings(),
    )
    return dict(sorted((pair for part in parts for pair in part), key=lambda pair: pair[0]))


class Schemas:
    """Flattens JSON Schemas. A named one is listed once for requests ("takes") and once for replies."""

    def __init__(self, components):
        self._components = components
        self._seen = set()

    def terms(self, place, direction, schema, **more):
        choices = [self._plain(choice) for choice in schema.get("anyOf", [schema])]
        terms = {direction: sorted({sort for choice in choices for sort in _sorts(choice)}), **more}
        for choice in (schema, *choices) if direction == "takes" else ():
            stated = ("default", "pattern", *LOWER_BOUNDS, *UPPER_BOUNDS)
            terms |= {name: choice[name] for name in stated if choice.get(name) is not None}
        yield place, terms
        for choice in choices:
            yield from self._members(place, direction, choice)

    def _plain(self, schema):
        """A named enumeration is taken as its values."""
        named = self._components.get(_name(schema), {})
        return named if "enum" in named else schema

    def _members(self, place, direction, schema):
        if name := _name(schema):
            place = f"{'request' if direction == 'takes' else 'reply'} {name}"
            if place in self._seen:
                return
            self._seen.add(place)
            schema = self._components[name]
            yield place, {}
        for field, inner in schema.get("properties", {}).items():
            required = {"required": True} if field in schema.get("required", ()) else {}
            yield from self.terms(f"{place} > {field}", direction, inner, **required)
        for member in ("items", "additionalProperties"):
            if isinstance(schema.get(member), dict):
                yield from self.terms(f"{place} > *", direction, schema[member])


def _name(schema):
    return schema.get("$ref", "").rpartition("/")[2]


def _sorts(schema):
    return [f"={value}" for value in schema.get("enum", ())] or [_name(schema) or schema.get("type", "any")]


def _routes(operations):
    document = describe(operations)
    schemas = Schemas(document["components"]["schemas"])
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            place = f"route {method.upper()} {path}"
            yield place, {"name": route["operationId"]}
            for parameter in route.get("parameters", ()):
                schema = parameter.get("schema") or parameter["content"]["application/json"]["schema"]
                required = {"required": True} if parameter.get("required") else {}
                yield from schemas.terms(f"{place} > {parameter['name']}", "takes", schema, **required)
            for body in route.get("requestBody", {}).get("content", {}).values():
                yield from schemas.terms(f"{place} > (body)", "takes", body["schema"])
            for status, reply in route["responses"].items():
                for body in reply.get("content", {}).values():
                    yield from schemas.terms(f"{place} > ({status})", "gives", body["schema"])
    yield from schemas.terms("problem", "gives", {"$ref": "Problem"})


def _tools(operations):
    """Each is an MCP tool and an A2A action."""
    tools = [operation for operation in operations if operation.for_agents]
    shapes, components = msgspec.json.schema_components([kind for t in tools for kind in (t.input, t.output)])
    schemas = Schemas(components)
    for tool, taken, given in zip(tools, shapes[::2], shapes[1::2], strict=True):
        yield (
            f"tool {tool.name}",
            {"needs": str(tool.needs)} | ({"toolset": tool.toolset} if tool.toolset else {}),
        )
        # A request that extends another takes all that the other does, unless it requires more.
        required = set(components[_name(taken)]["required"])
        bases = [base.__name__ for base in tool.input.__bases__ if base.__name__ in components]
        bases = [{"$ref": base} for base in bases if required <= set(components[base]["required"])]
        yield from schemas.terms(f"tool {tool.name} > (arguments)", "takes", {"anyOf": [taken, *bases]})
        yield from schemas.terms(f"tool {tool.name} > (reply)", "gives", given)
    yield from ((f"action {name}", {}) for name in ACTIONS)


def _errors(error):
    if "code" in vars(error) and error.__module__ == ServiceError.__module__:
        yield f"error {error.code}", {"status": error.status}
    for kind in error.__subclasses__():
        yield from _errors(kind)


def _python():
    for name in MODULES:
        module = import_module(f"finagent_memory.{name}")
        for public in getattr(module, "__all__", None) or _defined_in(module):
            value = getattr(module, public)
            yield f"python {name}.{public}", _signature(value) if inspect.isfunction(value) else {}
            if inspect.isclass(value):
                yield from _methods(f"python {name}.{public}", value)


def _defined_in(module):
    found = inspect.getmembers(module, lambda value: getattr(value, "__module__", None) == module.__name__)
    return [name for name, _ in found if not name.startswith("_")]


def _methods(place, kind):
    for owner in reversed(kind.__mro__):
        for name, member in vars(owner).items() if owner.__module__.startswith("finagent_memory") else ():
            if name in PROTOCOL_METHODS or not name.startswith("_"):
                bound = member.__get__(object(), kind) if _is_our_descriptor(member) else member
                yield (
                    f"{place}.{name}",
                    _signature(bound) if inspect.isroutine(bound) and callable(bound) else {},
                )


def _is_our_descriptor(member):
    return type(member).__module__.startswith("finagent_memory") and hasattr(type(member), "__get__")


def _signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return {}
    terms = {"positional": [], "keywords": [], "mandatory": [], "defaults": []}
    for parameter in (parameter for parameter in parameters if parameter.name != "self"):
        if get_origin(parameter.annotation) is Unpack:
            terms["keywords"] += get_args(parameter.annotation)[0].__annotations__
            continue
        terms["keywords" if parameter.kind >= parameter.KEYWORD_ONLY else "positional"].append(parameter.name)
        if parameter.default is not parameter.empty:
            default = re.sub(r" at 0x\w+", "", repr(parameter.default))
            terms["defaults"] += [] if default == "None" else [f"{parameter.name}={default}"]
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            terms["mandatory"].append(parameter.name)
    return {name: names for name, names in terms.items() if names}


def _commands(command=cli.main, place="command"):
    context = click.Context(command)
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    arguments = [argument for argument in command.params if isinstance(argument, click.Argument)]
    flags = [(flag, option) for option in options for flag in (*option.opts, *option.secondary_opts)]
    choices = [f"{p.opts[0]}={choice}" for p in command.params for choice in getattr(p.type, "choices", ())]
    terms = {
        "positional": [argument.name for argument in arguments],
        "keywords": [flag if option.is_flag else f"{flag}=" for flag, option in flags] + choices,
        "mandatory": [parameter.opts[0] for parameter in command.params if parameter.required],
    }
    yield place, {name: names for name, names in terms.items() if names}
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(context, name), f"{place} {name}")


def _settings():
    return ((f"setting {variable}", {}) for variable in VARIABLES)
