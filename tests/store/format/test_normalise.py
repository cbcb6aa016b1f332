import hashlib
import random
import unicodedata

import pytest

from finagent_memory.store.format import normalise as normaliser
from finagent_memory.store.format.normalise import fold, normalise


@pytest.mark.parametrize(
    "variant",
    [
        "nvda FELL -5% in after-hours trade.",
        "  NVDA\tfell\u00a0-5 %\nin after hours trade!",
        "NVDA fell \u22125% in after\u2011hours trade",
        "NVDA fell \u20135% in “after-hours” trade…",
        "ＮＶＤＡ fell －５％ in after-hours trade。",
        "N\u200bV\u00adD\ufe0fA f\u202eell -5% in after-hours trade\U000e0041",
        "\u039dVD\u0391 f\u0435ll -5% \u0456n \u0430fter-h\u043eurs trade",
        "NVDA fell -5% \u0406N after-hours trade",
        "𝐍𝐕𝐃𝐀 fell -\u0665% in after-hours tra\u0301de",
    ],
)
def test_a_disguise_does_not_change_a_text(variant):
    assert normalise(variant) == normalise("NVDA fell -5% in after-hours trade")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ставка ВЫРОСЛА", "ставка выросла"),
        ("ΟΔΟΣ ΑΘΗΝΩΝ", "οδος αθηνων"),
        ("STRASSE", "Straße"),
        ("КО", "KO"),
    ],
)
def test_case_does_not_matter_in_any_script(first, second):
    assert normalise(first) == normalise(second)


def test_texts_that_mean_different_things_stay_distinct():
    listed = """5% | -5% | +5% | 5 | (5) | $5 | €5 | £5 | .5 | 1.5 | 15 | 1 5 | 1,5 | 1-5 | 1/5 | 10 | lO
    | 102 | 10² | 1½ | 11/2 | rated A | rated A- | rated A+ | x > 5 | x < 5 | x = 5 | x != 5 | x ≠ 5
    | AAPL | AAPI | 上涨 | 下跌 | かき | がき | कम | काम | 📈 | 📉 | ... | !!!"""
    texts = listed.split("|")

    assert len({normalise(text) for text in texts}) == len(texts)


def test_version_1_never_changes():
    """Stored tombstones depend on it. If a library upgrade fails this, hold the library back."""
    assert normalise("Ѕеll ААРL: −5.0% (≈$1,200).", version=1) == "sell aapl - 5.0 % ( ≈ $ 1,200 )"
    # Characters of Unicode 3.2 and the styled alphabets: every supported Python knows them alike.
    known = [
        c for c in map(chr, range(0x1D800)) if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Co", "Cs")
    ]
    sample = [c for c in known if not "\u3400" <= c <= "\ud7ff"]
    outputs = "\n".join(normalise(f"{c} a{c}b 1{c}2", version=1) for c in sample)

    assert (
        hashlib.sha256(outputs.encode()).hexdigest()
        == "951913b0b9d08fb1f291c80a04aaddc9fa6eed571cea876d28eb7722f3b60a06"
    )


def test_an_unknown_version_is_refused():
    with pytest.raises(ValueError, match="version 3"):
        normalise("text", version=3)


LINE_MARKS = "- * + • ◦ – — ▪ 1. 12) a) (iv) # ### · ✅"
MARKUP = [
    *(f"{mark} {{}}" for mark in LINE_MARKS.split()),
    *(f"{mark}{{}}{mark}" for mark in ("*", "**", "***", "_", "__", "~~", "`", "**_")),
    *("- [ ] {}", "* [x] {}", "  > - 1. **{}**", "**2. {}**", "## {} ##", "•{}", "\u200b- {}", "* *{}*"),
    *("```text\n{}\n```", "{}\n===", "---\n{}\n***", "<li><b>{}</b></li>"),
]


@pytest.mark.parametrize(
    "text", ["Acme defaults on bonds", "-5% in a day", "5% of loans fail", ".5 is 2*3 / 12", "利率上涨"]
)
def test_markup_is_no_part_of_a_text(text):
    forms = [form for form in MARKUP if form != "+ {}" or text[0] not in "5."]  # There `+` is a sign.

    assert {form: normalise(form.format(text)) for form in forms} == dict.fromkeys(
        forms, normalise(text, version=1)
    )


@pytest.mark.parametrize(
    "marked",
    [
        "> Risks:\n> Acme fell -5%\n>> Bolt rose $3",
        "# Risks\n\n- **Acme** fell **-5**%\n  - *Bolt* rose $`3`",
        "Risks\r\n1. Acme **fell *-5%***\r\n2. Bolt rose _$3_",
        "(1) Risks: Acme fell -5%\n(2) Bolt rose $3",
    ],
)
def test_markup_is_removed_inside_a_text_and_from_every_line(marked):
    assert normalise(marked) == normalise("Risks: Acme fell -5%. Bolt rose $3.")


def test_a_mark_that_may_belong_to_a_figure_stays():
    listed = """5% | - 5% | + 5% | > 5% | >= 5% | ~5% | 1. 5% | 1.5% | $5m | - $5m | > $5m | 23 | 2*3 | 2**3
    | 2 3 | 2*3*4 | 234 | 2 * 4 * 6 | 2 4 6 | 2~~3 | (2)*(3)*(4) | (2)(3)(4) | 5% of sales | -5% of sales
    | > 5% of sales | < 5% of sales | (5) million lost | (7) million lost | million lost | r* rose | r rose
    | 2023. A bad year | 2024. A bad year | It is\n12. We sold | It is\n21. We sold | #1 bank | #2 bank
    | A. Smith left | B. Smith left | ▲ 5% today | ▼ 5% today | *** | ---"""
    texts = listed.split("|")

    assert len({normalise(text) for text in texts}) == len(texts)


def test_long_texts_fold_as_if_unicodedata_had_taken_them_whole(monkeypatch):
    chance = random.Random(4)
    marks = "\u0316\u0301\u0345\u0344\u0f73\u0f71\u0334\u093f\u3099\uff9e\u0bbe"
    alphabets = (marks + "α", marks * 30 + "ωか", marks + "a 1.각\u1100\u1161\u11a8\u0bc6ﷺİ")
    texts = ["".join(chance.choices(alphabet, k=1500)) for alphabet in alphabets * 10]
    in_pieces = list(map(fold, texts))

    monkeypatch.setattr(normaliser, "_DECOMPOSED_AT_ONCE", 10**9)
    assert in_pieces == list(map(fold, texts))


def test_unicodedata_is_never_left_to_sort_a_long_run_of_marks(monkeypatch):
    """It would take quadratic time, and keep the interpreter lock throughout."""
    real, unsorted = unicodedata.normalize, []

    def watched(form, text):
        unsorted.append(text.count("\u0301\u0316"))
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    assert normalise("a" + "\u0316\u0301" * 5000) == "a"
    assert 0 < max(unsorted) < 100
