"""Which columns say when a row became known, and which one says what date it is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Columns
from .names import (
    DateRole,
    date_role,
    describes_row,
    holds_dates,
    may_be_publication,
    may_hold_dates,
    may_hold_numbered_dates,
    names_filing,
)
from .rows import FileError, name_key


@dataclass(frozen=True)
class DateChoice:
    known: Sequence[str] = ()  # A row is known from the latest of these.
    about: str | None = None
    # Columns that could be the publication date too. The choice stands only if they are never later.
    rivals: Sequence[str] = ()
    is_plain: bool = False  # No name says that `known[0]` is a publication date.
    unused: Sequence[str] = ()  # Other columns that hold dates.


def unclear(first: str, second: str, cause: str = "") -> FileError:
    return FileError(
        f"Either {first} or {second} could say when a row became known{cause}. Choose with --known-at, and "
        "name the date that a row is about with --valid-from."
    )


def choose_dates(columns: Columns, free: Sequence[str], usual: Sequence[str], text_path: str) -> DateChoice:
    """Choose among the `free` paths. Those in `usual` have one of the usual names of `known_at`."""
    found = _dates_by_role(columns, [*usual, *(path for path in free if path not in usual)], text_path)
    published, revised, vague = found["published"], found["revised"], found["unclear"]
    plain = found["plain"]
    if published or len(plain) > 1:
        plain = [path for path in plain if name_key(path) != "time"]  # beside a date, only a time of day
    periods = sorted(found["period"], key=lambda path: "end" not in path)
    subjects = [*periods, *plain, *vague, *found["event"]]

    if published or (revised and not plain):
        # A filing's report date is what it covers, which for a proxy statement is a meeting yet to come.
        is_filing = any(map(names_filing, published))
        return DateChoice(
            published + revised, next(iter(subjects), None), plain + ([] if is_filing else vague)
        )
    if not (plain or (vague and periods)):
        dated = [path for paths in found.values() for path in paths]
        # A column named `date` that holds none makes bad rows, which is safer than rows known now.
        named = [path for path in usual if not (dated and name_key(path) == "time")]
        return DateChoice(named[:1], unused=dated)
    main, *rivals = plain + vague
    for other in rivals:
        if other in usual or other == f"{main}_2":
            raise unclear(main, other)
    about = next(iter(periods), main if revised else None)
    unused = found[None] + found["event"]
    rivals += [path for path in periods if not plain or may_be_publication(path)]
    rivals += filter(may_be_publication, unused)
    unused = [path for path in unused if path not in rivals]
    return DateChoice([main, *revised], about, rivals, is_plain=True, unused=unused)


def _dates_by_role(
    columns: Columns, paths: Sequence[str], text_path: str
) -> dict[DateRole | None, list[str]]:
    """The paths that hold dates. Under None are those that cannot be chosen without asking."""
    found: dict[DateRole | None, list[str]] = defaultdict(list)
    for path in paths:
        role, examples = date_role(path), columns.examples[path]
        if path in columns.in_wrapper or columns.first_list(path):  # These are not one to a row.
            if role == "published" and holds_dates(path, examples):
                found[None].append(path)
            continue
        role = role if path in columns.names or describes_row(path, text_path) else None
        if (may_hold_dates if role in ("published", "revised") else holds_dates)(path, examples):
            found[role].append(path)
        elif may_hold_numbered_dates(path, examples):
            found[None].append(path)
    return found
