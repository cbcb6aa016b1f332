"""Rewrite the tables of docs/settings.md from the declarations: `python -m tests.app.settings_page`."""

import ast
import inspect
import re
from itertools import pairwise
from pathlib import Path

from finagent_memory.app.settings import DECLARED, Settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"


def with_current_tables(page):
    """Each `<!-- generated from CLASS -->` is followed by the table of that class's own settings."""
    classes = {group.__name__: group for group in Settings.__mro__}
    return re.sub(
        r"(<!-- generated from (\w+) -->\n)(?:\n(?:\|.*\n)+)?",
        lambda found: f"{found[1]}\n{_table(classes[found[2]])}",
        page,
    )


def _table(group):
    rows = ["| variable | default | meaning |", "|---|---|---|"]
    defaults = Settings().to_environment()
    for field, meaning in _docstrings(group):
        variable = DECLARED[field]
        default = f"`{defaults[variable.name]}`" if defaults[variable.name] else "none"
        if variable.alias:
            meaning += f" `{variable.alias}` works too."
        if variable.requires:
            meaning += f" Requires `{variable.requires}`."
        rows.append(f"| `{variable.name}` | {variable.default_text or default} | {meaning} |")
    return "\n".join(rows) + "\n"


def _docstrings(group):
    """Python does not keep a field's docstring, so read it from the source."""
    for statements in pairwise(ast.parse(inspect.getsource(group)).body[0].body):
        match statements:
            case ast.AnnAssign(target=ast.Name(field)), ast.Expr(ast.Constant(docstring)):
                yield field, " ".join(docstring.split())


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text()))
