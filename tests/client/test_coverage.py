"""The client keeps up with the operation table."""

import inspect
import subprocess
import sys
from typing import Unpack, get_args, get_origin

import pytest
from starlette.routing import compile_path

from finagent_memory.client.calls import operation
from finagent_memory.client.clients import Operations
from finagent_memory.protocols.rest.routes import travels_raw
from finagent_memory.protocols.table import built_in_operations

# Those without a route exist for the original system's callers.
ROUTED = [declared for declared in built_in_operations().values() if declared.route]
# These travel inside `basis`.
REPLAYED = {"ledger_hash", "ranker", "run_seq"}
# The arguments for which "x" will not do.
UNUSUAL = {
    Operations.store_document: {"file": b"x", "text": None},
    Operations.store_instruments: {"instruments": [{"symbol": "x"}]},
}


def described_calls():
    """Each operation's call, with every argument given."""
    for _, method in inspect.getmembers(Operations, lambda member: isinstance(member, operation)):
        if method is Operations.request:
            continue
        arguments = {}
        for parameter in list(inspect.signature(method.describe).parameters.values())[1:]:
            if get_origin(parameter.annotation) is Unpack:
                arguments |= dict.fromkeys(get_args(parameter.annotation)[0].__annotations__, "x")
            else:
                arguments[parameter.name] = "x"
        yield method.describe(None, **arguments | UNUSUAL.get(method, {}))


@pytest.mark.parametrize("declared", ROUTED, ids=lambda declared: declared.name)
def test_an_operation_has_a_method_with_its_fields_and_its_reply(declared):
    _, template, in_path = compile_path(declared.route.path)
    route = (declared.route.method, template.format(**dict.fromkeys(in_path, "x")))

    calls = [call for call in described_calls() if (call.method, call.path) == route]

    assert {call.reply for call in calls} == {bytes if travels_raw(declared.output) else declared.output}
    sent = {name for call in calls for name in call.fields}
    if any(call.joined for call in calls):
        sent.add("cursor")
    if any(call.content for call in calls):
        sent |= {"text", "body", "content_type"}
    assert {*sent, *in_path} - {"idempotency_key"} == set(declared.input.__struct_fields__) - REPLAYED


def test_the_client_imports_nothing_of_the_server():
    script = "import sys, finagent_memory.client; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()

    ours = {name.split(".")[1] for name in loaded if name.startswith("finagent_memory.")}
    assert ours == {"client", "schema"}
    assert not {"numpy", "neo4j", "starlette", "structlog"} & set(loaded)
