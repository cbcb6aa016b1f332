"""A small security master, and the links of a text under it."""

from collections import defaultdict

from finagent_memory.store.linking.mentions import find_mentions, lookup_words, ticker_word
from finagent_memory.store.linking.names import name_forms
from finagent_memory.store.linking.resolving import resolve, span_of


class Master:
    def __init__(self, names):
        self.holders = {ticker_word(symbol): symbol for symbol in names}
        self.forms = defaultdict(list)
        self.asked = set()
        for symbol, name in names.items():
            for form in name_forms(name):
                self.forms[form.word].append((symbol, form))

    def names(self, word):
        self.asked.add(word)
        return self.forms.get(word, ())

    def links(self, text, find=find_mentions):
        """Each link as `SYMBOL=matched words`. Checks on the way that `lookup_words` foretold it."""
        links = []
        for mention in find(text):
            self.asked.clear()
            matches = resolve(mention.key, self)
            assert self.asked | {m.ticker for m in matches if m.ticker} <= set(lookup_words(mention.key))
            for match in matches:
                if symbol := match.company or self.holders.get(match.ticker):
                    links.append(f"{symbol}={text[slice(*span_of(text, mention, match))]}")
        return links
