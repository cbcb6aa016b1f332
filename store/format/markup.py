"""Removing the list marks, quoting, headings and emphasis that a model puts around a text.

Version 2 of the normaliser depends on this, so its output must never change.
"""

import re

_PLAIN_SENTENCE = re.compile(r"[A-Z](?!\))[ -)+-;=-^a-}]*+")  # Printable ASCII without * < _ ` or ~.
_TAGS = re.compile(r"</?(?:b|i|u|em|strong|mark|code)>", re.IGNORECASE)
_BLOCK_TAGS = re.compile(r"</?(?:p|ul|ol|li|blockquote|h[1-6])>", re.IGNORECASE)
_FENCE_OR_RULE = re.compile(r"(?:`{3,}+|~{3,}+)[A-Za-z]*+|[-*_=][-*_= ]{2,}+")
# Underscores and backticks at the edge of a word.
_EDGES = re.compile(r"(?<![\w`])[_`]++|(?<![_`])[_`]++(?![^\W_])")
_DOUBLED = re.compile(r"\*{2,}+|~{2,}+")
_OPERATOR = re.compile(r"(?<=[\d)%])[*~]++(?=[\d(]|[-+.$]\d)|(?<=\s)[*~]++(?=\s)")
_ITALIC = re.compile(r"(?<![A-Za-z\d*)%])\*(?!\s)((?:[^*]|(?<=\d)\*(?=\d)|(?<=\s)\*(?=\s))++)(?<!\s)\*(?!\d)")

_CURRENCY = r"(?:(?i:us|hk|[ac])?[$€£¥₹₿]|(?i:usd|eur|gbp|jpy|chf|cny))"
_FIGURE_START = rf"[-+\u2212\u2013~(]?(?:{_CURRENCY}\s?)?[-\u2212]?\.?\d"
_UNIT = r"(?i:[kmbtx]|mm|mn|bn|tn|bps?|pp|pts|percent|million|billion|trillion)"
_LONE_FIGURE = rf"(?:{_CURRENCY}\s?)?\.?\d[\d.,]*+\s?{_UNIT}?\W*+$"
_LINE_MARK = re.compile(
    rf"""
    (?: [•◦‣\u2043▪▫■□●○◆◇❖►▸▶➤➢☐☑☒✓✔✅]\ufe0f?
      | (?: [*·∙→①-⑳] | \#{{1,6}} | \[[ xX]?\] | \(?(?:[a-z]|[ivx]{{2,4}})[.)] | \(?[A-Z]\) )(?=\s)
      | [-\u2013\u2014](?=[A-Z][a-z]) | (?:--|->)(?=\s++[A-Z])
      | [+\u2212](?=\s)(?!\s*+{_CURRENCY}?\.?\d)  # Before any figure, these two are its sign.
      # Before a figure that stands alone, these may be its sign or its first digits.
      | (?: [-\u2010-\u2015] | (?P<number>\d{{1,3}})[.)] )(?=\s)(?!\s*+{_LONE_FIGURE})
      | \(\d{{1,2}}\)(?=\s++[A-Z])  # but `(5) million` is a negative figure
      # Before any figure but a year, this means "more than".
      | >(?!=)(?: (?!\s*+{_FIGURE_START}) | (?=\s*+(?:19|20)\d\d\s) )
    )\s*+
    """,
    re.VERBOSE,
)


def without_markup(text: str) -> str:
    """A mark that may belong to a figure stays: `-5%`, `> 5%`, `2*3`, `~5`, `(5) million`."""
    if _PLAIN_SENTENCE.fullmatch(text):  # The usual case, in a tenth of the time.
        return text.strip()
    if "<" in text:
        text = _BLOCK_TAGS.sub("\n", _TAGS.sub("", text))
    lines = [line for line in map(str.strip, text.splitlines()) if not _FENCE_OR_RULE.fullmatch(line)]
    plain: list[str] = []
    in_list = False
    for line in _without_emphasis("\n".join(lines)).split("\n"):
        # A sentence that was wrapped before its last word, as in "the margin is\n12. It fell", is no list.
        continues_sentence = not in_list and bool(plain) and plain[-1][-1:].isalpha()
        line, start = line.strip(), 0
        while mark := _LINE_MARK.match(line, start):
            if continues_sentence and mark["number"] not in (None, "1"):
                break
            start, in_list = mark.end(), True
        is_heading = "#" in line[:start]
        plain.append(line[start:].rstrip("# ") if is_heading else line[start:])
    return "\n".join(plain).strip() or text


def _without_emphasis(text: str) -> str:
    def undouble(run: re.Match[str]) -> str:
        return run[0] if _OPERATOR.match(text, run.start()) else run[0][: len(run[0]) % 2]

    if "*" in text or "~" in text:
        text = _ITALIC.sub(lambda match: match[1], _DOUBLED.sub(undouble, text))
    return _EDGES.sub("", text) if "_" in text or "`" in text else text
