import pytest

from finagent_memory.store.linking.mentions import query_mentions
from tests.store.linking.master import Master

NAMES = {
    "AAL": "American Airlines Group",
    "AAPL": "Apple Inc.",
    "AI": "C3.ai, Inc.",
    "ALL": "Allstate",
    "AMZN": "AMAZON COM INC",
    "BA": "Boeing",
    "BAC": "BANK OF AMERICA CORP /DE/",
    "BBY": "Best Buy",
    "BRK.B": "Berkshire Hathaway (Class B)",
    "CAT": "Caterpillar Inc.",
    "CSCO": "Cisco",
    "DIS": "Walt Disney Company (The)",
    "DOW": "Dow Inc.",
    "EBAY": "eBay Inc.",
    "EL": "Estée Lauder Companies (The)",
    "F": "Ford Motor Company",
    "FB": "Facebook",
    "GAP": "Gap",
    "GS": "Goldman Sachs",
    "IT": "Gartner",
    "JNJ": "Johnson & Johnson",
    "JPM": "JPMorgan Chase",
    "LLY": "Lilly (Eli)",
    "M": "Macy's Inc.",
    "MCD": "MCDONALDS CORP",
    "MMM": "3M",
    "MS": "Morgan Stanley",
    "NDAQ": "Nasdaq, Inc.",
    "NE": "Noble Corp",
    "NOV": "Nov",
    "NVDA": "NVIDIA CORP",
    "NYT": "New York Times Cl. A",
    "PFG": "Principal Financial Group",
    "PSX": "Phillips 66",
    "SPGI": "S&P Global",
    "T": "AT&T",
    "TGT": "Target Corporation",
    "TROW": "PRICE T ROWE GROUP INC",
    "UAL": "United Airlines Holdings",
    "UPS": "United Parcel Service",
    "WMT": "Walmart",
    "XOM": "ExxonMobil",
}
MASTER = Master(NAMES)


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("JPMorgan Chase & Co's profit fell.", "JPM=JPMorgan Chase & Co"),
        ("JPMorgan Chase and Co and Boeing rose.", "JPM=JPMorgan Chase and Co|BA=Boeing"),
        ("J.P. Morgan hired from Morgan Stanley.", "JPM=J.P. Morgan|MS=Morgan Stanley"),
        ("Exxon Mobil Corp, or Exxon, left Wal-Mart.", "XOM=Exxon Mobil Corp|XOM=Exxon|WMT=Wal-Mart"),
        ("Orders at Amazon.com, Inc. and Amazon grew.", "AMZN=Amazon.com, Inc|AMZN=Amazon"),
        ("It chose Cisco Systems Inc over AT&T.", "CSCO=Cisco Systems Inc|T=AT&T"),
        ("Estee Lauder and ESTÉE LAUDER agree.", "EL=Estee Lauder|EL=ESTÉE LAUDER"),
        ("Macy’s and McDonald's lag Boeing’s gain.", "M=Macy’s|MCD=McDonald's|BA=Boeing"),
        ("eBay, 3M and Phillips 66 rose 2%.", "EBAY=eBay|MMM=3M|PSX=Phillips 66"),
        ("Ford, Goldman, Lilly and Disney fell.", "F=Ford|GS=Goldman|LLY=Lilly|DIS=Disney"),
        ("Johnson and Johnson, or J&J, left BofA.", "JNJ=Johnson and Johnson|JNJ=J&J|BAC=BofA"),
        ("T. Rowe Price sold Bank of\nAmerica.", "TROW=T. Rowe Price|BAC=Bank of\nAmerica"),
        ("Apple CEO Tim Cook spoke.", "AAPL=Apple"),
        ("Why Apple And Nvidia Lead The S&P 500", "AAPL=Apple|NVDA=Nvidia"),
        ("BANK OF AMERICA CUTS NVDA AS ALL STOCKS FALL", "BAC=BANK OF AMERICA|NVDA=NVDA"),
        ("Nasdaq Inc and Dow Inc hired S&P Global.", "NDAQ=Nasdaq Inc|DOW=Dow Inc|SPGI=S&P Global"),
        ("苹果Apple公司", "AAPL=Apple"),
        ("An Apple-backed venture", "AAPL=Apple"),
    ],
)
def test_a_name_is_linked_however_it_is_written(text, links):
    assert MASTER.links(text) == links.split("|")


@pytest.mark.parametrize(
    ("ordinary", "company", "symbol"),
    [
        ("We raised the target price.", "We raised Target to a buy.", "TGT"),
        ("Target price raised", "Target Corp", "TGT"),
        ("Target raised to $200", "Target raised its outlook", "TGT"),
        ("Entry at 120, Target: 150, stop below", "Target's sales", "TGT"),
        ("Analyst Lifts Price Target", "Target Shares Fell", "TGT"),
        ("Fed Misses Inflation Target Again", "Stocks To Watch: Walmart, Target", "TGT"),
        ("Principal executive offices: St. Paul", "Principal Financial shares fell", "PFG"),
        ("(Principal Financial Officer)", "Principal Financial Group Chief Executive Officer", "PFG"),
        ("Its Principal Financial and Accounting Officers", "Principal (PFG) fell", "PFG"),
        ("Mind the Gap", "Losses at retailer Gap", "GAP"),
        ("Gap between bid and ask widened", "Gap (NYSE: GPS) widened its loss", "GAP"),
        ("Which Is the Best Buy?", "Best Buy Opens Stores", "BBY"),
        ("IT stocks fell", "A note (NYSE: IT)", "IT"),
        ("Sell ALL positions", "Sell $ALL", "ALL"),
        ("An office in Jackson, MS opened", "We hold GS, MS and cash", "MS"),
        ("Buy AI stocks", "C3.ai fell", "AI"),
        ("The CAT bond market", "Trim CAT", "CAT"),
        ("United fans and the United States", "United Airlines", "UAL"),
        ("Many American shoppers", "American Airlines", "AAL"),
        ("Prices rose in Nov and Dec", "Prices rose at NOV Inc", "NOV"),
        ("The Nasdaq Composite and the Nasdaq fell", "Nasdaq, Inc. fell", "NDAQ"),
        ("The Dow Jones and the Dow fell", "Dow Inc fell", "DOW"),
        ("The S&P 500 fell", "S&P Global fell", "SPGI"),
        ("Stocks fell in New York", "A story in the New York Times", "NYT"),
        ("Apple Hospitality REIT Inc rose", "Apple rose", "AAPL"),
        ("A trip to the Big Apple", "A new Apple Watch", "AAPL"),
        ("Fires in the Amazon rainforest", "Fires at an Amazon warehouse", "AMZN"),
        ("A grant from the Ford Foundation", "A grant from Ford", "F"),
        ("Harrison Ford said so", "Ford said so", "F"),
        ("A song by Lilly Ledbetter", "A drug by Eli Lilly", "LLY"),
        ("Barnes & Noble shares fell", "Noble shares fell", "NE"),
        ("Insiders sold 3M shares for $3M", "3M shares fell", "MMM"),
        ("THE UPS AND DOWNS OF TRADING", "A strike at UPS ended", "UPS"),
        ("Revenue ($M) was US$5 or $5M", "Long $M", "M"),
        ("BAE Systems (BA.L) and (LSE: BA) rose", "Jets (BA.N) rose", "BA"),
    ],
)
def test_the_context_tells_a_company_from_its_look_alike(ordinary, company, symbol):
    assert MASTER.links(ordinary) == []
    assert symbol in {link.split("=")[0] for link in MASTER.links(company)}


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("Trim NVDA before earnings", "NVDA=NVDA"),
        ("long $aapl, short $BRK-B.", "AAPL=$aapl|BRK.B=$BRK-B"),
        ("BRK.B, BRK/B and <BRKb.N>", "BRK.B=BRK.B|BRK.B=BRK/B|BRK.B=BRKb.N"),
        ("Ford (NYSE: F) and Apple (AAPL.O)", "F=Ford|F=F|AAPL=Apple|AAPL=AAPL.O"),
        ("Watch NASDAQ:AAPL and (NYSE American: T)", "AAPL=AAPL|T=T"),
        ("Caterpillar (CAT) and Gartner (IT) fell", "CAT=Caterpillar|CAT=CAT|IT=Gartner|IT=IT"),
    ],
)
def test_a_ticker_is_linked_in_each_notation(text, links):
    assert MASTER.links(text) == links.split("|")


@pytest.mark.parametrize(
    ("query", "links"),
    [
        ("facebook earnings", ["FB=facebook"]),
        ("what did bank of america say about nvda", ["BAC=bank of america", "NVDA=nvda"]),
        ("target price for apple", ["AAPL=apple"]),
        ("what is the gap in it spending at jp morgan", ["JPM=jp morgan"]),
        ("CAT outlook", ["CAT=CAT"]),
        ("Target", ["TGT=Target"]),
        ("target earnings", ["TGT=target"]),
    ],
)
def test_a_query_may_be_typed_in_lower_case(query, links):
    assert MASTER.links(query, query_mentions) == links


def test_a_short_form_is_linked_only_while_it_is_distinctive():
    one = {"A": "Zentrix Mining Corp"}

    assert Master(one).links("Zentrix fell") == ["A=Zentrix"]
    assert Master(one | {"B": "Zentrix Foods Inc"}).links("Zentrix fell") == []


def test_the_longest_known_name_wins():
    master = Master(NAMES | {"APLE": "Apple Hospitality REIT, Inc."})

    assert master.links("Apple Hospitality trails Apple") == ["APLE=Apple Hospitality", "AAPL=Apple"]


def test_a_short_form_means_the_parent_and_not_its_fund():
    master = Master({"GSBD": "Goldman Sachs BDC, Inc.", "GS": "GOLDMAN SACHS GROUP INC"})

    assert master.links("Goldman said that Goldman Sachs fell") == ["GS=Goldman", "GS=Goldman Sachs"]


def test_namesakes_are_all_given_unless_the_legal_form_tells_them_apart():
    master = Master({"OLD": "Zentrix Corporation", "NEW": "Zentrix Inc."})

    assert master.links("Zentrix rose") == ["NEW=Zentrix", "OLD=Zentrix"]
    assert master.links("Zentrix Corp rose") == ["OLD=Zentrix Corp"]
