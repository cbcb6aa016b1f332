"""The English that search knows: words that carry no subject, and other spellings of a word."""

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

SPELLINGS = {"bn": "billion", "bln": "billion", "mn": "million", "mln": "million", "tn": "trillion"}
