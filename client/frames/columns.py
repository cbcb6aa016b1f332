"""Replies as typed columns. A field's type comes from the schema, so an empty frame has it too."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, cast

import msgspec
from msgspec import inspect

from ...schema.experiments import Comparison, Difference, Figures, Summary
from ...schema.memories import Memory
from ...schema.outcomes import Outcome
from ...schema.runs import Run
from ..arguments import OneOrMany
from ..importing.paths import lookup, members
from .libraries import Column, Columns, Type

# Which of a payload's fields become columns: none, all, or those at these dotted paths.
PayloadColumns = bool | OneOrMany[str]

_LEADING = ("memory_id", "known_at", "valid_from", "valid_to", "text", "kind", "symbols", "fact_key")
_TYPES: dict[type, Type] = {
    inspect.StrType: "text",
    inspect.LiteralType: "text",
    inspect.FloatType: "float",
    inspect.IntType: "integer",
    inspect.BoolType: "boolean",
    inspect.DateTimeType: "time",
}


def struct_columns(kind: type, rows: Sequence[Any], *, without: Collection[str] = ()) -> dict[str, Column]:
    """A column for each field. Those of a nested struct have dotted names, such as `document.page`."""
    columns: dict[str, Column] = {}
    for name, declared in _fields(kind).items():
        if name in without:
            continue
        values = [None if row is None else getattr(row, name) for row in rows]
        if isinstance(declared, inspect.StructType):
            columns |= prefixed(name, struct_columns(declared.cls, values))
        elif isinstance(declared, inspect.ListType) and isinstance(declared.item_type, inspect.StrType):
            columns[name] = Column("texts", values)
        elif type(declared) in _TYPES:
            columns[name] = Column(_TYPES[type(declared)], values)
        else:
            columns[name] = json_column(values)
    return columns


@cache
def _fields(kind: type) -> dict[str, inspect.Type]:
    fields = cast("inspect.StructType", inspect.type_info(kind)).fields
    return {field.name: _bare(field.type) for field in fields}


def _bare(declared: inspect.Type) -> inspect.Type:
    """The type without its description, and without None."""
    if isinstance(declared, inspect.Metadata):
        return _bare(declared.type)
    if isinstance(declared, inspect.UnionType):
        others = [one for one in declared.types if not isinstance(one, inspect.NoneType)]
        return _bare(others[0]) if len(others) == 1 else declared
    return declared


def prefixed(prefix: str, columns: Columns) -> dict[str, Column]:
    return {f"{prefix}.{name}": column for name, column in columns.items()}


def json_column(values: Iterable[Any]) -> Column:
    return Column(
        "text", [None if value is None else msgspec.json.encode(value).decode() for value in values]
    )


def memory_columns(memories: Sequence[Memory]) -> dict[str, Column]:
    columns = struct_columns(Memory, memories, without={"outcomes", "instruments"})
    symbols = [[linked.symbol for linked in memory.instruments] for memory in memories]
    return {
        **{name: columns[name] for name in _LEADING},
        **columns,
        "instruments": Column("texts", symbols),
        **outcome_columns([memory.outcomes for memory in memories]),
    }


def outcome_columns(outcomes: Sequence[Iterable[Outcome]], always: Iterable[str] = ()) -> Columns:
    """`outcome_5d` and `settled_at_5d` for each horizon, from the last outcome that each row has for it."""
    rows = [{outcome.horizon or "": outcome for outcome in row} for row in outcomes]
    horizons = dict.fromkeys([*always, *sorted({name for row in rows for name in row})])
    columns: dict[str, Column] = {}
    for horizon in horizons:
        found = [row.get(horizon) for row in rows]
        suffix = f"_{horizon}" if horizon else ""
        columns[f"outcome{suffix}"] = Column("float", [one and one.value for one in found])
        columns[f"settled_at{suffix}"] = Column("time", [one and one.known_at for one in found])
    return columns


def with_payload(columns: Columns, payloads: Sequence[Any], wanted: PayloadColumns) -> Columns:
    """Adds the payloads' fields. One whose name is taken, such as `source`, becomes `payload.source`."""
    if isinstance(wanted, bool):
        fields = _member_columns(payloads if wanted else [])
    else:
        paths = [wanted] if isinstance(wanted, str) else wanted
        fields = {path: _inferred([_at(payload, path) for payload in payloads]) for path in paths}
    joined = dict(columns)
    for name, column in fields.items():
        while name in joined:
            name = f"payload.{name}"
        joined[name] = column
    return joined


def _at(payload: Any, path: str) -> Any:
    """`lookup` expects the lower-case names of an import, and a payload may have others."""
    step, _, rest = path.partition(".")
    if rest and path not in members(payload) and step in members(payload):
        return _at(payload[step], rest)
    return lookup(payload, path)


def _member_columns(objects: Sequence[Any]) -> Columns:
    names = dict.fromkeys(name for one in objects for name in members(one))
    return {name: _inferred([members(one).get(name) for one in objects]) for name in names}


def _inferred(values: Sequence[Any]) -> Column:
    """The one type that holds every value exactly, or else JSON."""
    present = [value for value in values if value is not None]
    kinds: set[type] = set(map(type, present))
    if kinds == {int} and all(-(2**63) <= value < 2**63 for value in present):
        return Column("integer", values)
    if kinds <= {int, float} and all(isinstance(value, float) or abs(value) <= 2**53 for value in present):
        return Column("float", [None if value is None else float(value) for value in values])
    if kinds == {bool}:
        return Column("boolean", values)
    if kinds == {str}:
        return Column("text", values)
    if kinds == {list} and all(isinstance(item, str) for value in present for item in value):
        return Column("texts", values)
    return json_column(values)


def summary_columns(summary: Summary) -> Columns:
    return _run_figures([summary.run], [summary], summary.horizon) | _params([summary.run])


def comparison_columns(comparison: Comparison) -> Columns:
    """The baseline comes first, and has no difference."""
    runs = [compared.run for compared in comparison.runs]
    differences = struct_columns(Difference, [None, *comparison.differences], without={"run_id", "name"})
    figures = _run_figures(runs, comparison.runs, comparison.horizon)
    return figures | {"difference": differences.pop("mean")} | differences | _params(runs)


def _run_figures(runs: Sequence[Run], figures: Sequence[Any], horizon: str | None) -> dict[str, Column]:
    described = struct_columns(Run, runs)
    return {
        **{name: described[name] for name in ("run_id", "name", "experiment")},
        "horizon": Column("text", [horizon] * len(runs)),
        "decisions": Column("integer", [one.decisions for one in figures]),
        "settled": Column("integer", [one.settled for one in figures]),
        **struct_columns(Figures, figures),
    }


def _params(runs: Sequence[Run]) -> dict[str, Column]:
    return prefixed("params", _member_columns([run.params for run in runs]))


def group_columns(kind: type[Figures], groups: Sequence[Figures]) -> Columns:
    """What names a group comes before its figures."""
    return struct_columns(kind, groups, without=Figures.__struct_fields__) | struct_columns(Figures, groups)
