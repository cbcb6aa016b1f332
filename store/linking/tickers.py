"""How tickers are written."""

import re

# A ticker on another exchange often belongs to another company (BA is Boeing, BA.L is BAE Systems), so only
# a US listing loses its suffix.
_US_RIC_SUFFIXES = ("N", "O", "OQ", "K", "P", "PK")
EXCHANGE_SUFFIXES = {
    **dict.fromkeys(("NYSE", "NASDAQ", "Nasdaq", "AMEX", "ARCA", "BATS", "CBOE", "Cboe", "OTC"), ""),
    **dict.fromkeys(("LSE", "LON"), ".L"),
    **dict.fromkeys(("HKEX", "SEHK", "HKG"), ".HK"),
    **dict.fromkeys(("XETRA", "ETR"), ".DE"),
    "TSX": ".TO",
    "ASX": ".AX",
    "NSE": ".NS",
    "TYO": ".T",
}
_OTHER_RIC_SUFFIXES = "L|T|S|V|TO|AX|HK|DE|PA|AS|MI|MC|ST|CO|OL|HE|BR|SW|NS|BO|SS|SZ|KS|TW|SI|SA|MX|JO"
_RIC_SUFFIX = "|".join((*_US_RIC_SUFFIXES, _OTHER_RIC_SUFFIXES))

# Two letters at least, or U.S and J.P would be tickers. One is enough before .N, but for the United Nations.
RIC = rf"(?:[A-Z]{{2,5}}[a-z]?|\d{{4}})\.(?:{_RIC_SUFFIX})|[A-TV-Z]\.N(?!\.[A-Z])"
SHARE_CLASS = r"[A-Z]{2,5}[./-][ABC]"
_RIC = re.compile(RIC)
_SEPARATORS = re.compile(r"[-/.\s]+")


def ticker_word(symbol: str) -> str:
    """One spelling for BRK.B, BRK-B, BRK/B and brk.b, which is never a word of a name."""
    return "$" + _SEPARATORS.sub(".", symbol.strip().removeprefix("$").upper())


def qualified_ticker(symbol: str) -> str | None:
    """The ticker word of a symbol that comes with its exchange, as NASDAQ:AAPL and AAPL.O do."""
    exchange, _, ticker = (part.strip() for part in symbol.upper().partition(":"))
    if ticker and exchange in EXCHANGE_SUFFIXES:
        return ticker_word(ticker + EXCHANGE_SUFFIXES[exchange])
    return ric_ticker(symbol.strip()) or ric_ticker(symbol.strip().upper())


def ric_ticker(written: str) -> str | None:
    """The ticker word of a Reuters code such as AAPL.O or BRKb.N, if `written` is one."""
    if "." not in written or not _RIC.fullmatch(written):
        return None
    root, suffix = written.split(".")
    if suffix not in _US_RIC_SUFFIXES:
        return ticker_word(written)
    return ticker_word(f"{root[:-1]}.{root[-1]}" if root[-1].islower() else root)
