import hashlib
import unicodedata

import pytest

from finagent_memory.store.normalise import normalise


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
    with pytest.raises(ValueError, match="version 2"):
        normalise("text", version=2)
