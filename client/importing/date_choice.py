"""Which columns say when a row became known, and which one says what date it is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Columns
from .names import DateRole, date_role, describes_row, holds_dates, may_hold_dates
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
    free = [*usual, *(path for path in free if path not in usual and not columns.first_list(path))]
    found: dict[DateRole | None, list[str]] = defaultdict(list)
    for path in free:
        role = date_role(path) if path in columns.names or describes_row(path, text_path) else None
        test = may_hold_dates if role in ("published", "revised") else holds_dates
        if test(path, columns.examples[path]):
            found[role].append(path)
    published, revised, vague = found["published"], found["revised"], found["unclear"]
    plain = found["plain"]
    if published or len(plain) > 1:
        plain = [path for path in plain if name_key(path) != "time"]  # beside a date, only a time of day
    periods = sorted(found["period"], key=lambda path: "end" not in path)
    subjects = [*periods, *plain, *vague, *found["event"]]

    if published or (revised and not plain):
        return DateChoice(published + revised, next(iter(subjects), None), plain + vague)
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
    rivals += [] if plain else periods
    return DateChoice([main, *revised], about, rivals, is_plain=True, unused=found[None] + found["event"])
