"""Keeping a spreadsheet from running a CSV cell as a formula."""

import re

# A leading apostrophe makes a cell plain text. Where some already precede a formula character, one more
# is added, so that `unguard` restores the text exactly.
_RISKY = re.compile("'*[\\s=+\\-@\uff1d\uff0b\uff0d\uff20]")


def guard(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
