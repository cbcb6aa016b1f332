import re

from hypothesis import given, settings
from hypothesis import strategies as st

from finagent_memory.store.search.excerpts import excerpt

FILLER = "The board met as usual. " * 40


def test_a_text_that_fits_is_whole():
    assert excerpt(" Tin rose. ", "gold", 9) == "Tin rose."


def test_the_matching_sentence_comes_with_whole_neighbours_and_marks():
    text = f"{FILLER}Copper stocks fell to 1,200.5 tonnes. {FILLER}"

    assert excerpt(text, "falling copper", 100) == (
        "… The board met as usual. Copper stocks fell to 1,200.5 tonnes. The board met as usual. …"
    )


def test_rare_words_together_beat_a_common_word_repeated():
    text = f"{'Sales rose. ' * 30}{FILLER}Sales in Peru fell. {FILLER}"

    assert "Sales in Peru fell." in excerpt(text, "sales in Peru", 60)


def test_without_a_matching_word_the_focus_chooses():
    text = f"First. {FILLER * 3}Last."

    assert excerpt(text, "zinc", 700).startswith("First.")
    assert excerpt(text, "zinc", 700, focus=1).endswith("Last.")


def test_a_row_keeps_the_header_of_its_table():
    rows = [f"Plant {n} | {n},100 | {n},200" for n in range(1, 60)]
    rows[40] = "Goodwill | 7,051 | 6,900"
    text = "\n".join([FILLER, "(In millions)", "December 31, | 2023 | 2022", *rows])

    part = excerpt(text, "goodwill", 160)

    assert part.startswith("… (In millions)\nDecember 31, | 2023 | 2022\n… Plant")
    assert "\nGoodwill | 7,051 | 6,900\n" in part


def test_words_of_the_citation_do_not_draw_the_excerpt_to_the_caption():
    caption = "Acme Balance Sheet\nAt December 31\n(In millions) 2023 2022"
    text = "\n".join([caption, *["Other 1,100 1,200"] * 40, "Goodwill 7,051 6,900"])

    part = excerpt(text, "Acme 2023 balance sheet goodwill", 200, cited="Acme 2023 10-K Balance Sheet")

    assert part.startswith(f"{caption}\n… Other")
    assert part.endswith("Goodwill 7,051 6,900")


PIECES = [
    "1,200.50 ",
    "tin ",
    "Gold rose. ",
    "\n",
    "Sales | 1,200.50\n",
    "金",
    "金1,200.50金",
    "Year | Sum\n",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), st.integers(0, 150), st.floats(0, 1))
def test_it_fits_and_never_cuts_a_figure(text, length, focus):
    part = excerpt(text, "tin sales", length, focus=focus)

    assert len(part) <= length
    assert set(re.findall(r"\d[\d,.]*", part)) <= {"1,200.50"}
    assert part or length < 20 or not text.strip()
