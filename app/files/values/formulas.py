"""Keeping a spreadsheet from running a CSV cell as a formula."""

import re

# A text that already starts with apostrophes gets one more, so that the guard can be taken off again.
_RISKY = re.compile("'*[\\s=+\\-@\uff1d\uff0b\uff0d\uff20]")


def guard(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
