"""English word lists: stop words, irregular forms and abbreviations, and the names of months."""

_STOP_WORDS = """
a about above after again against all also am an and any are aren as at be because been before being below
between both but by can could couldn did didn do does doesn doing don done during each few for from further
had hadn has hasn have having he her here hers herself him himself his how i if in into is isn it its itself
just many me might more most much must my myself no nor not of on once only or other our ours ourselves own
same shall she should shouldn so some such than that the their theirs them themselves then there these they
this those through to too until us very was wasn we were weren what when where whether which while who whom
whose why will with would wouldn you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Forms of one word that the stemmer does not unify. Each is replaced by the first of its group.
_SPELLINGS = """
beat/beaten become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
catch/caught choose/chose/chosen come/came deal/dealt draw/drew/drawn drive/drove/driven eat/ate/eaten
fall/fell/fallen feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen
get/got/gotten give/gave/given go/went/gone/goes grow/grew/grown hear/heard hold/held keep/kept
know/knew/known lead/led learn/learnt lend/lent lose/lost make/made mean/meant meet/met pay/paid
rise/rose/risen run/ran say/said see/saw/seen seek/sought sell/sold send/sent show/shown shrink/shrank/shrunk
sink/sank/sunk slide/slid speak/spoke/spoken spend/spent spin/spun stand/stood strike/struck swing/swung
take/took/taken teach/taught tell/told think/thought win/won withdraw/withdrew/withdrawn write/wrote/written
child/children index/indices man/men person/people woman/women
billion/bn/bln million/mn/mln trillion/tn/trn percent/pct bp/bps year/yr/yrs quarter/qtr average/avg
"""
SPELLINGS = {form: group.split("/")[0] for group in _SPELLINGS.split() for form in group.split("/")[1:]}

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
} | {"sept": 9}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# Capitals that a query may share with a memory on any subject.
NOT_TICKERS = frozenset(("AM", "CEO", "CFO", "EU", "FY", "OK", "PM", "TV", "UK", "US", "USA", "USD"))

FIRST_PERSON = "i my we our"
UNITS = "thousand million billion"
TIME_WORDS = "yesterday today tonight tomorrow ago recently last next week weekend month year " + " ".join(
    WEEKDAYS
)
# The starts of the words with which a query asks for a figure.
CALCULATIONS = (
    "amount average change decreas differen exceed increas percent proportion ratio total value year"
)
