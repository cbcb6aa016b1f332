"""What a case declares, and the request just beyond its limit."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

from msgspec import inspect as shapes

from finagent_memory.protocols.wire.arguments import fields_of
from finagent_memory.schema import limits
from finagent_memory.schema.workspace import FILE_BYTES, PATH_BYTES
from tests.bench.limits.inputs import json_object, nested, random_bytes, words
from tests.bench.limits.requests import OPERATIONS, encode

BODY = "the request's body"
DEPTH = "the payload's depth"


@dataclass(frozen=True)
class Case:
    """`arguments(tenant)` gives one request's arguments, or a list for several requests.

    It scales its sizes by `tenant.size`, and may store what the request needs, which is not timed.
    """

    operation: str
    input: str
    arguments: Callable
    _: KW_ONLY
    beyond: str | None = None  # The field that a further request takes just past its limit, or BODY or DEPTH.
    after: "Case | None" = None  # Run in the tenant that this earlier case has filled.
    over: str | None = None  # MCP or A2A.
    at_once: bool = False  # Send the requests together, and not in turn.
    exceeds: int | None = None  # The input is itself past this limit, and must be refused.

    @property
    def name(self):
        return f"{self.operation}: {self.input}" + (f", over {self.over}" if self.over else "")

    def on_every_protocol(self):
        return [self, replace(self, over="MCP"), replace(self, over="A2A")]

    def request_beyond(self, arguments):
        """The request with these arguments, changed to be just past a limit; and that limit."""
        if self.beyond == BODY:
            request = encode(self.operation, arguments, self.over)
            return replace(request, body=request.body.ljust(limits.BODY_BYTES + 1)), limits.BODY_BYTES
        if self.beyond == DEPTH:
            change, limit = {"payload": nested(limits.NESTING_DEPTH + 1)}, limits.NESTING_DEPTH
        else:
            value, limit = self._value_beyond(arguments)
            change = {self.beyond: value}
        return encode(self.operation, arguments | change, self.over), limit

    def _value_beyond(self, arguments):
        match fields_of(OPERATIONS[self.operation].input)[self.beyond]:
            case shapes.StrType() if self.beyond == "path":
                return "a/" * (PATH_BYTES // 2) + "a", PATH_BYTES
            case shapes.StrType(max_length=int(limit)):
                return words(limit + 1), limit
            case shapes.ListType(max_length=int(limit)):
                return arguments[self.beyond][:1] * (limit + 1), limit
            case shapes.IntType(le=int(limit)):
                return limit + 1, limit
            case shapes.BytesType():
                return random_bytes(FILE_BYTES + 1), FILE_BYTES
            case shapes.AnyType() | shapes.DictType():
                return json_object(limits.PAYLOAD_BYTES + 1), limits.PAYLOAD_BYTES
        raise ValueError(f"{self.beyond} of {self.operation} has no limit.")


def names_limit(refusal, limit):
    """Whether the refusal states the limit as a number of its own: plain, with commas, or in MiB."""
    spellings = (str(limit), f"{limit:,}", f"{limit / 2**20:g} MiB")
    return any(re.search(rf"(?<![\w,]){re.escape(each)}(?!,?\w)", refusal) for each in spellings)
