"""How well each visible document fits the company, fiscal period and form that a question names."""

from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Ints
from .passages import Passages, TitleColumn
from .question import LOWER_CASE_NAME, Mention, Question
from .titles import Form, Naming

COMPANY_WEIGHT = 1.0
FIT_WEIGHT = 1.2
LATEST_WEIGHT = 0.3  # in place of FIT_WEIGHT, when the question names no period or form

# By a document's year less the year asked for. A filing repeats two earlier years, and looks one ahead.
_YEAR_FITS = {-1: 0.3, 0: 1.0, 1: 0.5, 2: 0.35}
_FORECAST = 0.9  # for the year before, when the question is about what was expected
_OTHER_NAMED_YEAR = 0.4
_UNDATED = 0.6
_MISMATCH = 0.5
_LESS_LIKELY = 0.75
_FILED_WITHIN_DAYS = 7
_EACH_DAY_APART = 0.02
_WITHOUT_A_COMPANY = 0.6  # a year alone may be that of an event, not of a filing
_NEARLY_ALL = 0.8


class Named(NamedTuple):
    certainty: Floats  # for each document, how surely the question names it, from 0 to 1
    words: list[str]  # the question's words that named a filing


def named_by_title(passages: Passages, question: Question, titled: list[tuple[str, Ints]]) -> Named:
    """Of overlapping names the longest counts, and a doubtful name counts only if there is no better."""
    found: list[tuple[Mention, Ints]] = []
    for key, documents in titled:
        if len(visible := documents[passages.sizes[documents] > 0]):
            found.append((question.mentions[key], visible))
    surest = max((mention.certainty for mention, _ in found), default=0.0)
    found = [each for each in found if each[0].certainty > LOWER_CASE_NAME or each[0].certainty == surest]
    best: dict[int, tuple[int, float]] = {}
    for (start, words, certainty), _ in found:
        for place in range(start, start + len(words)):
            best[place] = max(best.get(place, (0, 0.0)), (len(words), certainty))

    named = Named(np.zeros(len(passages.sizes)), [])
    for (start, words, certainty), documents in found:
        if all(best[place] == (len(words), certainty) for place in range(start, start + len(words))):
            named.certainty[documents] = np.maximum(named.certainty[documents], certainty)
            if certainty >= LOWER_CASE_NAME and passages.titles[TitleColumn.YEAR :, documents].any():
                named.words.extend(words)
    return named


def mostly(passages: Passages, marked: Bools) -> Bools:
    """The documents of which nearly all visible passages are marked."""
    counts = np.bincount(passages.documents[marked], minlength=len(passages.sizes))
    return (counts > 0) & (counts >= _NEARLY_ALL * passages.sizes)


def document_bonuses(passages: Passages, question: Question, certainty: Floats) -> Floats:
    """If a company is named, only its documents get any. The best fit among them gets the most."""
    naming, is_named = question.naming, bool(certainty.any())
    considered = certainty if is_named else (passages.sizes > 0).astype(np.float64)
    years, quarters, days, forms = passages.titles[TitleColumn.YEAR :]
    in_form = np.isin(forms, naming.forms) & (considered > 0)
    latest = _latest_fits(years, quarters, in_form if in_form.any() else considered > 0)
    fit = (_year_fits(question, years) if naming.years else latest) * _form_fits(naming, quarters, forms)
    if naming.days:
        # A title may give the day of an event and a question that of its filing, or the other way round.
        apart = np.minimum.reduce([abs(days - day) for day in naming.days[:8]])
        fit = np.where(apart <= _FILED_WITHIN_DAYS, 1 - _EACH_DAY_APART * apart, fit * _LESS_LIKELY)
    fit *= considered > 0
    if is_named:
        fit /= fit.max()
    weight = FIT_WEIGHT if naming.years or naming.quarters or naming.forms else LATEST_WEIGHT * is_named
    weight *= 1 if is_named else _WITHOUT_A_COMPANY
    return considered * (COMPANY_WEIGHT * is_named + weight * fit)


def _latest_fits(years: Ints, quarters: Ints, considered: Bools) -> Floats:
    ends = 4 * years + np.where(quarters == 0, 4, quarters)
    quarters_old = (ends[considered].max() - ends).clip(min=0)
    return np.where(years == 0, _UNDATED, 4 / (4 + quarters_old))


def _year_fits(question: Question, years: Ints) -> Floats:
    naming = question.naming
    asked = max(naming.fiscal_years or naming.years)
    fits = np.where(np.isin(years, naming.years), _OTHER_NAMED_YEAR, 0.1)
    for later, fit in (_YEAR_FITS | ({-1: _FORECAST} if question.looks_ahead else {})).items():
        fits = np.where(years == asked + later, np.maximum(fits, fit), fits)
    return np.where(years == 0, _UNDATED, fits)


def _form_fits(naming: Naming, quarters: Ints, forms: Ints) -> Floats:
    """An annual report and the fourth quarter's release cover much the same."""
    covers_year = (quarters == 4) | ((quarters == 0) & np.isin(forms, (Form.ANNUAL, Form.UNKNOWN)))
    if naming.quarters:
        otherwise = np.where(covers_year & (4 in naming.quarters), _LESS_LIKELY, _MISMATCH)
        fits = np.where(np.isin(quarters, naming.quarters), 1.0, otherwise)
    else:
        fits = np.where(covers_year | np.isin(forms, naming.forms), 1.0, _LESS_LIKELY)
    if naming.forms:
        fits *= np.where(np.isin(forms, naming.forms), 1.0, _MISMATCH)
    return fits
