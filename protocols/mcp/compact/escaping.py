"""Making stored text unable to pass for a line, a [ref] or a {note} of the service's own."""

import regex

LINE_BREAK = "¶"

# Joiners stay between letters that need them, as in Persian.
_HIDDEN = regex.compile(
    r"(?V1)[[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]--[\t\u200c\u200d]]+"
    r"|(?<![\p{L}\p{M}--\p{Latin}])[\u200c\u200d]+"
)
# Every bracket of Unicode, and the pieces of tall ones. Round brackets and CJK quotation marks are harmless.
_OPENING = regex.compile(r"(?V1)[[\p{Ps}\u23a1-\u23a3\u23a7-\u23a9]--[(\uff08\u300c\u300e\u201a\u201e]]")
_CLOSING = regex.compile(r"(?V1)[[\p{Pe}\u23a4-\u23a6\u23ab-\u23ad]--[)\uff09\u300d\u300f]]")
# A bracket that could begin a tag. `P/E < 15` and `<5%` cannot.
_TAG = regex.compile(r"[<\uff1c\ufe64](?![ =]*[-+$.]?\d)")
_QUOTES = regex.compile(r"[\p{Quotation_Mark}\u2033\u2036\u02ba\u02dd\u02ee\u3003]+")
_LAST_WORD = regex.compile(r"(?r)[!-~]{1,40}$")


def escaped_lines(text: str) -> list[str]:
    """The lines that are not blank, without hidden characters, and with round brackets for all others."""
    lines = (_HIDDEN.sub("", line).strip().replace("\t", " | ") for line in text.splitlines())
    kept = "\n".join(" ".join(line.split()) for line in lines if line)
    return _TAG.sub("\u2039", _CLOSING.sub(")", _OPENING.sub("(", kept))).splitlines()


def one_line(text: str) -> str:
    return " ".join(escaped_lines(text))


def in_quotes(text: str, length: int) -> str:
    """A title, name or reason, for use inside a note. It cannot close its own quotation marks."""
    line = _QUOTES.sub("'", one_line(text[: 4 * length]))
    if len(line) > length:  # Never cut inside a figure: `1,200` must not become `1,2`.
        line = _LAST_WORD.sub("", line[:length], count=1).rstrip() + " …"
    return f'"{line}"'
