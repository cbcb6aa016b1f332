"""What a message asks for: an operation by name, one of the original service's actions, or a search."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..operation import Operation
from ..wire.arguments import fields_of
from ..wire.blanks import is_blank
from ..wire.errors import invalid
from ..wire.free_json import checked_json
from ..wire.incremental import Incremental
from ..wire.json import decode_fully, members_of
from ..wire.scanner import parse_lazily

Arguments = dict[str, Any]

_ACTION_ARGUMENTS = {"key", "value", "query", "memory_id", "limit"}


def _renamed(arguments: Arguments, **names: str) -> Arguments:
    for old, new in names.items():
        value = arguments.pop(old, None)
        if is_blank(arguments.get(new)):
            if value is not None:
                arguments[new] = value
        elif not is_blank(value):
            raise invalid(old, f"stands for {new} here: give only one of them")
    return arguments


def _limited(arguments: Arguments, default: int) -> Arguments:
    return arguments | {"limit": default} if is_blank(arguments.get("limit")) else arguments


def _store(arguments: Arguments) -> tuple[str, Arguments]:
    value = arguments.get("value")
    is_filler = is_blank(value) and not is_blank(arguments.get("text"))
    if not (value is None or isinstance(value, str) or is_filler):
        arguments["value"] = json.dumps(value, ensure_ascii=False)
        if is_blank(arguments.get("payload")):
            arguments["payload"] = value
    return "create_memory", _renamed(arguments, value="text", key="fact_key")


def _retrieve(arguments: Arguments) -> tuple[str, Arguments]:
    if not is_blank(arguments.get("query")):
        return "search_memories", _limited(_renamed(arguments, key="fact_key"), 5)
    # The blanks include the arguments of the other two operations, which this one would not know.
    arguments = {name: value for name, value in arguments.items() if not is_blank(value)}
    if "memory_id" in arguments:
        return "get_memory", arguments
    return "get_facts", _renamed(arguments, key="fact_key")


def _search(arguments: Arguments) -> tuple[str, Arguments]:
    key_is = "query" if is_blank(arguments.get("query")) else "fact_key"
    return "search_memories", _renamed(arguments, key=key_is)


ACTIONS: dict[str, Callable[[Arguments], tuple[str, Arguments]]] = {
    "store": _store,
    "retrieve": _retrieve,
    "search": _search,
    "list": lambda arguments: ("list_memories", _limited(_renamed(arguments, key="fact_key"), 10)),
    "stats": lambda arguments: ("count_memories", arguments),
    "health": lambda arguments: ("health_check", arguments),
}


def request_in(contents: Sequence[object]) -> Incremental[Arguments]:
    """The request in a message's text and data parts: the first JSON object, else a search for the text."""
    for content in contents:
        if isinstance(content, str) and content.lstrip().startswith("{"):
            content = yield from parse_lazily(content)
        if (request := (yield from members_of(content))) is not None:
            return request
    texts = [content for content in contents if isinstance(content, str)]
    if not texts:
        raise invalid("parts", "must hold text, or a JSON object with an action")
    return {"action": "search", "query": "\n".join(texts)}


def resolve(
    request: Arguments, operations: Mapping[str, Operation]
) -> Incremental[tuple[Operation, Arguments]]:
    arguments = dict(request)
    action = arguments.pop("action", None)
    if action == "store" and not isinstance(value := arguments.get("value"), str | None):
        yield from checked_json(value, "value")
        arguments["value"] = yield from decode_fully(value)
    if isinstance(action, str) and action in ACTIONS:
        action, arguments = ACTIONS[action](arguments)
        # A model may fill in the arguments of the other actions too.
        unused = _ACTION_ARGUMENTS - fields_of(operations[action].input).keys()
        arguments = {
            name: value for name, value in arguments.items() if not (name in unused and is_blank(value))
        }
    if not isinstance(action, str) or action not in operations:
        raise invalid("action", f"must be {', '.join(ACTIONS)}, or the id of a skill on the agent card")
    return operations[action], arguments
