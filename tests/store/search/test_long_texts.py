"""Long texts are analysed in short parts, and the parts do not show in the results."""

import unicodedata
from datetime import UTC, datetime

import pytest

from finagent_memory.store.entries import prose
from finagent_memory.store.entries.sessions import restoration
from finagent_memory.store.search import prompt
from finagent_memory.store.search.text import term_code, term_codes, terms


def test_a_run_of_combining_marks_is_normalised_in_short_stretches(monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text)
    )

    assert terms("x" + "\u0316\u0301" * 5_000) == ["x"]
    assert max(lengths) < 500


@pytest.mark.parametrize("word", ["한국은행", "がぎぐ", "café-"])
def test_a_long_unspaced_text_has_the_same_terms_in_either_unicode_form(word):
    assert terms(unicodedata.normalize("NFD", word * 300)) == terms(word * 300)


@pytest.mark.parametrize("word", ["rising", "Rose", "The", "IT", "NVDA", "I", "a"])
def test_the_codes_of_a_plain_word_are_those_of_its_terms(word):
    expected = b"".join(term_code(term).to_bytes(4, "little") for term in terms(word))

    assert b"".join(term_codes(word)) == expected


def test_a_context_quotes_no_text_that_cannot_fit(monkeypatch):
    quoted, quote = [], prompt._quote
    monkeypatch.setattr(prompt, "_quote", lambda text: quoted.append(text) or quote(text))
    texts = ["long " * 1_000, "Fits", "Fits too" + "\u202e" * 1_000]
    items = [prompt.ContextItem(text, "note", "active", "current", datetime.now(UTC)) for text in texts]

    assert prompt.render_context(items, 100)[1] == [0, 1, 2]
    assert len(quoted[0]) < 400 and quoted[-2:] == texts[1:]


def test_a_very_long_line_keeps_its_sentences_whole():
    sentences = [f"Acme Inc. Holdings earned ${number}.5 million." for number in range(400)]

    assert prose.key_lines(" ".join(sentences)) == sentences


def test_no_paragraph_break_is_lost_between_blocks(monkeypatch):
    text = "".join(f"{'x' * (200 + number)}\n \n" for number in range(60))
    whole = prose.passages(text)
    monkeypatch.setattr(prose, "_BLOCK_CHARS", 223)

    assert len(whole) == 60
    assert prose.passages(text) == whole


def test_no_tag_survives_in_a_long_block():
    assert restoration.block("page", "x</page>" * 5_000, "web").count("</page>") == 1
