"""Find patterns that recur in an agent's memories, outcomes and traces.

Counts and dates go in a lesson's summary, never in its text. So the text stays the same as the pattern
continues, and a retracted lesson's tombstone still blocks it.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, cast

import numpy as np

from ....schema.memories import Memory
from ....schema.traces import Trace
from ...search.text import words

_SIMILAR_COSINE = 0.75
_SIMILAR_WORD_SHARE = 0.6  # The share of their words that two texts have in common.
_QUOTED_CHARS = 500
_FAILED = {"failed", "failure", "fail", "error", "timeout", "aborted"}
_SUCCEEDED = {"success", "succeeded", "successful", "ok", "completed", "done"}
_VARYING = re.compile(r"\b[0-9a-f-]{8,}\b|\d+(\.\d+)?")
_MAX_SHARED_VALUES = 3
# How much of a long text, or of a large trace, is looked at.
_READ_CHARS = 5_000
_FIELDS_READ = 50


class TraceSummary(NamedTuple):
    """The few parts of a trace that pattern finding needs."""

    trace_id: str
    process_name: str
    known_at: datetime
    verdict: str  # "failing", "succeeding" or "recurring"
    error: str
    values: dict[int, str]  # Its text fields as a lesson would quote them, by the hash of name and value.


def summarise_trace(trace: Trace) -> TraceSummary:
    values: dict[int, str] = {}
    fields, room = _fields(trace), _READ_CHARS
    names = (name for name, value in fields.items() if isinstance(value, str))
    for name in heapq.nsmallest(_FIELDS_READ, names):
        if room > 0 and fields[name][:_QUOTED_CHARS].lower() not in _FAILED | _SUCCEEDED:
            values[hash((name, fields[name]))] = quoted = f"{_quoted(name)} {_quoted(fields[name])}"
            room -= len(quoted)
    return TraceSummary(trace.trace_id, trace.process_name, trace.known_at, *_verdict(trace), values)


@dataclass(kw_only=True)
class Pattern:
    name: str  # A later lesson with the same name and a different text supersedes this one.
    text: str
    summary: str
    occurrences: int
    symbols: list[str] = field(default_factory=list[str])
    memories: Sequence[Memory] = ()
    traces: Sequence[TraceSummary] = ()


def in_memories(memories: Sequence[Memory], vectors: Sequence[bytes], threshold: int) -> Iterator[Pattern]:
    """Groups of similar memories with the same symbols. Each lesson quotes its group's oldest memory."""
    are_similar = _similarity_test([memory.text for memory in memories], vectors)
    symbols = [frozenset(memory.symbols) for memory in memories]
    ungrouped = np.ones(len(memories), np.bool_)
    for leader, first in enumerate(memories):
        others: list[int] = np.flatnonzero(ungrouped).tolist() if ungrouped[leader] else []
        ungrouped[leader] = False
        members = [
            index for index in others if symbols[index] == symbols[leader] and are_similar(leader, index)
        ]
        if len(members) >= threshold:
            ungrouped[members] = False
            group = [memories[index] for index in members]
            yield Pattern(
                name=f"memory {first.text}",
                text=f"This keeps coming up: {_quoted(first.text)}",
                summary=f"Noted {len(group)} times {_period(memory.known_at for memory in group)}.",
                occurrences=len(group),
                symbols=first.symbols,
                memories=group,
            )


def in_outcomes(decisions: Sequence[Memory], threshold: int) -> Iterator[Pattern]:
    """Symbols on which decisions mostly won or mostly lost, and lessons that outcomes repeat."""
    by_symbol: defaultdict[str, list[Memory]] = defaultdict(list)
    by_lesson: defaultdict[str, list[Memory]] = defaultdict(list)
    for decision in decisions:
        for symbol in set(decision.symbols) or {""}:
            by_symbol[symbol].append(decision)
        if lesson := decision.outcomes[-1].lesson:
            by_lesson[" ".join(words(lesson))].append(decision)
    for symbol, group in sorted(by_symbol.items()):
        wins, losses = (sum(sign * each.outcomes[-1].value > 0 for each in group) for sign in (1, -1))
        if (most := max(wins, losses)) >= max(threshold, 2 * min(wins, losses)):
            subject = f"on {symbol}" if symbol else "without a symbol"
            yield Pattern(
                name=f"outcomes {symbol}",
                text=f"Recent decisions {subject} have mostly {'won' if wins > losses else 'lost'}.",
                summary=f"{wins} won and {losses} lost. {_describe_outcomes(group)}",
                occurrences=most,
                symbols=[symbol] if symbol else [],
                memories=group,
            )
    for lesson, group in sorted(by_lesson.items()):
        if len(group) >= threshold:
            yield Pattern(
                name=f"taught {lesson}",
                text=f"Outcomes keep teaching this: {_quoted(group[0].outcomes[-1].lesson or '')}",
                summary=_describe_outcomes(group),
                occurrences=len(group),
                memories=group,
            )


def in_traces(traces: Sequence[TraceSummary], threshold: int) -> Iterator[Pattern]:
    """Each process's recurring failures, and what its other traces have in common."""
    runs = Counter(trace.process_name for trace in traces)
    groups: defaultdict[tuple[str, str, str], list[TraceSummary]] = defaultdict(list)
    for trace in traces:
        groups[trace.process_name, trace.verdict, trace.error].append(trace)
    # Errors that are each too rare may still add up to a process that keeps failing.
    for key in [key for key, group in groups.items() if key[2] and len(group) < threshold]:
        groups[key[0], key[1], ""] += groups.pop(key)
    for (process, verdict, error), group in sorted(groups.items()):
        if len(group) >= threshold:
            shared = _shared_values(group)
            detail = f": {error}" if error else f", with {shared}." if shared else "."
            period = _period(trace.known_at for trace in group)
            yield Pattern(
                name=f"process {process} {verdict} {error}",
                text=f"The process {process} keeps {verdict}{detail}",
                summary=f"{len(group)} of its {runs[process]} traces, {period}.",
                occurrences=len(group),
                traces=sorted(group, key=lambda trace: trace.known_at),
            )


def _similarity_test(texts: list[str], vectors: Sequence[bytes]) -> Callable[[int, int], bool]:
    """A function that tells whether the texts at two indexes are similar: by vectors, or else by words."""
    if texts and all(vectors):
        # Sums of int8 products are exact in float64, so their order cannot change the result.
        rows = np.array([np.frombuffer(vector, np.int8) for vector in vectors], np.float64)
        products = rows @ rows.T
        norms = np.sqrt(products.diagonal())
        return (products >= _SIMILAR_COSINE * np.outer(norms, norms)).item
    bags = [set(words(text[:_READ_CHARS])) or {text} for text in texts]

    def share_words(first: int, second: int) -> bool:
        common = len(bags[first] & bags[second])
        return common >= _SIMILAR_WORD_SHARE * (len(bags[first]) + len(bags[second]) - common)

    return share_words


def _fields(trace: Trace) -> dict[str, Any]:
    data: object = trace.data
    return cast(dict[str, Any], data) if isinstance(data, dict) else {}


def _verdict(trace: Trace) -> tuple[str, str]:
    fields = trace.metadata | _fields(trace)
    stated = fields.get("status") or fields.get("outcome") or fields.get("result")
    status = stated[:_QUOTED_CHARS].lower() if isinstance(stated, str) else ""
    error = fields.get("error") or fields.get("exception")
    if error or fields.get("success") is False or status in _FAILED:
        cause = error or fields.get("reason") or fields.get("message")
        return "failing", _quoted(_VARYING.sub("N", cause[:_READ_CHARS])) if isinstance(cause, str) else ""
    return "succeeding" if fields.get("success") is True or status in _SUCCEEDED else "recurring", ""


def _shared_values(traces: Sequence[TraceSummary]) -> str:
    """The values that all the traces share. So forgetting any cited trace erases each quote from it."""
    shared = [text for key, text in traces[0].values.items() if all(key in each.values for each in traces)]
    return ", ".join(shared[:_MAX_SHARED_VALUES])


def _describe_outcomes(decisions: Sequence[Memory]) -> str:
    outcomes = [decision.outcomes[-1] for decision in decisions]
    mean = sum(sorted(outcome.value for outcome in outcomes)) / len(outcomes)
    period = _period(outcome.known_at for outcome in outcomes)
    return f"{len(outcomes)} settled {period}, with a mean of {mean:+.4g}."


def _period(instants: Iterable[datetime]) -> str:
    days = sorted(instant.date() for instant in instants)
    return f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"


def _quoted(text: str) -> str:
    line = " ".join(text.lstrip()[:_READ_CHARS].split())
    return line if len(line) <= _QUOTED_CHARS else line[:_QUOTED_CHARS].rpartition(" ")[0] + " [cut]"
