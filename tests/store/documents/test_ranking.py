"""Finding the page among documents, beside other memories."""

import numpy as np
import pytest

from finagent_memory.store.recall import search as recall
from tests.documents import pdf_of

BALANCE_SHEET, CASH_FLOWS = 3, 4


def filing(mark):
    return pdf_of(
        [
            f"# Item 1. Business\nWe make tools in {mark} plants, and plan capital expenditure with care.",
            "# Item 3. Legal Proceedings\nA supplier has brought a claim against us in Ohio.",
            "# Consolidated Balance Sheets\n(In millions) 2022 2021\nCash 10 12\n"
            f"Total current assets {mark} 40\nTotal assets 90 80\nTotal current liabilities 30 20",
            "# Consolidated Statements of Cash Flows\n(In millions) 2022 2021\n"
            f"Net cash from operating activities {mark} 9\nPurchases of property and equipment (7) (6)\n"
            "Net cash used in investing activities (7) (6)",
        ]
    )


async def store_filings(actor, *titles, **fields):
    for number, title in enumerate(titles, 50):
        await actor.call("store_document", body=filing(number), title=title, **fields)


async def store_notes(actor, title, paragraphs, **fields):
    text = "\n\n".join(f"## Part {number}\n\n{each}" for number, each in enumerate(paragraphs))
    return await actor.call("store_document", text=text, format="markdown", title=title, **fields)


def cited(hits):
    places = [hit["memory"].get("document") for hit in hits]
    return [place and (place["title"], place["page"]) for place in places]


async def test_a_question_finds_the_statement_in_the_filing_that_it_names(desk):
    titles = ("Acme Tool 2021 10-K", "Acme Tool FY22 10K", "Acme Tool Q2'22 10-Q", "B&D 2022 annual report")
    await store_filings(desk.alpha, *titles)
    answers = {
        "What was Acme Tool's FY2021 capex?": (titles[0], CASH_FLOWS),
        "acmetool working capital, FY21 against FY22": (titles[1], BALANCE_SHEET),
        "Acme statement of financial position for 2022Q2": (titles[2], BALANCE_SHEET),
        "Any lawsuits at Acme?": (titles[1], 2),
        "Black & Decker capex in 2020": (titles[3], CASH_FLOWS),
    }

    for question, page in answers.items():
        hits = await desk.alpha.search(question, explain=True)

        assert cited(hits)[0] == page, question
        assert all(sum(hit["explain"].values()) == pytest.approx(hit["score"]) for hit in hits)


async def test_another_companys_statement_is_not_preferred(desk):
    await store_filings(desk.alpha, "Acme 2022 10-K", "Zenith 2022 10-K")

    hits = await desk.alpha.search("Acme balance sheet", explain=True)

    assert cited([hit for hit in hits if "section" in hit["explain"]]) == [("Acme 2022 10-K", BALANCE_SHEET)]


async def test_the_day_a_filing_became_known_is_not_taken_for_its_year(desk):
    for year in (2021, 2022):
        known = {"known_at": f"{year + 1}-02-01", "visibility": "tenant"}
        await desk.ingester.call("store_document", body=filing(year), title=f"Acme {year} 10-K", **known)

    assert cited(await desk.alpha.search("Acme capex in 2022"))[0] == ("Acme 2022 10-K", CASH_FLOWS)


async def test_hidden_and_later_documents_change_no_score(desk):
    alone = await desk.server.desk()
    for each in (desk, alone):
        await store_filings(each.ingester, "Acme 2021 10-K", known_at="2022-02-01", visibility="tenant")
        await each.ingester.store("Acme overspends on capex", known_at="2022-03-01", visibility="tenant")
    await store_filings(desk.ingester, "Acme 2022 10-K", known_at="2023-02-01", visibility="tenant")
    await store_filings(desk.ingester, "Acme Tool 2021 10-K", known_at="2022-01-01", visibility="private")

    async def read(each, **options):
        hits = await each.alpha.search("Acme Tool capex", explain=True, **options)
        return [(hit["memory"]["text"], hit["score"], hit["explain"]) for hit in hits]

    assert await read(desk, as_of="2022-06-01") == await read(alone, as_of="2022-06-01") != await read(desk)


async def test_one_document_neither_floods_a_result_nor_buries_a_lesson(desk):
    await store_notes(desk.alpha, "Metals", [f"Copper inventory fell in week {n}." for n in range(120)])
    await store_notes(desk.alpha, "Shipping", ["Ports are slow, and some copper inventory waits at sea."])
    await desk.alpha.store("Never chase copper on a single inventory print", kind="lesson")
    await desk.alpha.store("The office closes on Friday")

    hits = await desk.alpha.search("copper inventory")
    texts = [hit["memory"]["text"] for hit in hits]

    assert ("Shipping", None) in cited(hits)
    assert "Never chase copper on a single inventory print" in texts[:3]
    assert "The office closes on Friday" not in texts


async def test_a_page_takes_one_place_while_other_pages_match(desk):
    crowded = "\n".join(f"# Item {n}. Tin\nTin prices rose in region {n}." for n in range(1, 5))
    pages = [crowded, "Tin was dear.", "We hedge our tin."]
    await desk.alpha.call("store_document", body=pdf_of(pages), title="Acme 2022 10-K")

    found = [page for _, page in cited(await desk.alpha.search("Acme tin prices"))]

    assert sorted(found[:3]) == [1, 2, 3]
    assert found.count(1) > 1


async def test_a_document_is_named_by_its_symbol(desk):
    await store_filings(desk.alpha, "Acme 2022 10-K")
    await store_filings(desk.alpha, "Zenith 2021 10-K", symbols=["ZZQ"])

    assert cited(await desk.alpha.search("ZZQ capex"))[0] == ("Zenith 2021 10-K", CASH_FLOWS)


async def test_a_memory_about_the_named_company_is_found_without_its_words(desk, monkeypatch):
    async def the_first_row(snapshot, query):
        return np.array([0])

    for text in ("Facebook lost users", "Metal prices are up"):
        await desk.alpha.store(text)
    monkeypatch.setattr(recall, "about_query", the_first_row)

    best, *_ = await desk.alpha.search("Meta", explain=True, relevant_only=True)

    assert (best["memory"]["text"], best["explain"]["instrument"]) == ("Facebook lost users", 1)


async def test_a_context_cites_title_and_page(desk):
    await store_filings(desk.alpha, "Acme 2022 10-K")

    context = await desk.alpha.call("get_context", query="Acme capex", limit=1)

    assert f"| document: Acme 2022 10-K | page {CASH_FLOWS}\n" in context["text"]


async def test_a_context_gives_the_part_that_is_closest_in_meaning(desk):
    filler = "The committee reviewed the minutes and adjourned. " * 60
    await desk.alpha.store(filler + "Crude oil jumped after OPEC cut its output of barrels. " * 12 + filler)

    context = await desk.alpha.call("get_context", query="petroleum", max_tokens=100)

    assert "Crude oil jumped" in context["text"]


async def test_relevant_only_gives_nothing_for_what_the_store_does_not_hold(desk):
    for text in ("Trim NVDA before earnings", "Oil rose on OPEC cuts", "Fed holds rates steady"):
        await desk.alpha.store(text)
    await store_filings(desk.alpha, "Acme 2022 10-K")

    async def texts(query):
        return [hit["memory"]["text"] for hit in await desk.alpha.search(query, relevant_only=True)]

    assert await desk.alpha.search("chocolate cake recipe")
    assert await texts("chocolate cake recipe") == []
    assert "Trim NVDA before earnings" in await texts("what to do before a chip maker reports")
    assert "Purchases of property" in (await texts("Acme capex"))[0]
    assert not (await desk.alpha.call("get_context", query="chocolate cake", relevant_only=True))["text"]


async def test_the_report_dated_nearest_to_a_named_day_comes_first(desk):
    titles = [f"Acme 8-K 2023-05-{day}" for day in ("02", "08", "30")]
    await store_filings(desk.alpha, *titles)

    for day, title in zip((3, 9, 26), titles, strict=True):
        assert cited(await desk.alpha.search(f"Acme lawsuit in its 8-K of {day} May 2023"))[0] == (title, 2)
