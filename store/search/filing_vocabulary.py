"""The language of filings, and of questions about them. Commas separate phrases, which match by stem."""

from typing import NamedTuple


class Topic(NamedTuple):
    """A part of a filing."""

    heading: str  # a pattern, looked for in a passage's headings in lower case
    names: str  # what a question may call it
    implied_by: str = ""  # what it is the usual source of


_CONSOLIDATED = r"(?:(?:condensed|consolidated|combined) )*"

# A statement is known by a passage's own heading, or by the one above that.
STATEMENTS = {
    "income": Topic(
        rf"statements? of {_CONSOLIDATED}(?:net )?(?:income|earnings|operations|loss|profit)"
        r"|(?<!comprehensive )(?:income|earnings) statements?|profit (?:and|&) loss"
        r"|^consolidated results of operations$",
        """income statement, statement of income, statement of operations, statement of earnings,
        earnings statement, P&L, P&L statement, PnL, profit and loss, profit or loss""",
        """revenue, sales, top line, bottom line, net income, net earnings, net loss, net profit,
        operating income, operating profit, operating expenses, opex, gross profit, margin, profitability,
        COGS, cost of goods, cost of sales, cost of revenue, SG&A, R&D, EPS, earnings per share, EBIT,
        EBITDA, EBITDAR, interest expense, interest coverage, times interest earned, tax rate, pretax income,
        income tax expense, NOPAT, ROA, ROE, ROIC, ROCE, return on assets, return on equity,
        return on capital, return on invested capital, turnover, DSO, DIO, DPO, days sales, days payable,
        days inventory, cash conversion, payout ratio, retention ratio, dividend cover, capital intensive,
        capital intensity, asset light, operating leverage, DuPont analysis, growth rate, CAGR,
        high growth, growth company, interest income, NII, noninterest, provision for credit losses,
        efficiency ratio, premiums earned""",
    ),
    "balance": Topic(
        rf"balance sheets?|statements? of {_CONSOLIDATED}(?:financial )?(?:position|condition)"
        r"|statements? of assets and liabilities|^consolidated financial position",
        "balance sheet, statement of financial position, statement of financial condition",
        """total assets, current assets, net assets, fixed assets, liabilities, working capital,
        current ratio, quick ratio, acid test, cash ratio, liquidity, solvency, inventory, receivables,
        payables, AR, AP, PP&E, PPE, PPNE, property plant and equipment, goodwill, intangible assets,
        shareholders equity, stockholders equity, total equity, book value, retained earnings, debt,
        leverage, gearing, cash equivalents, cash balance, cash on hand, deferred revenue, ROA, ROE, ROIC,
        ROCE, return on assets, return on equity, return on capital, return on invested capital, turnover,
        DSO, DIO, DPO, days sales, days payable, days inventory, cash conversion cycle, capital intensive,
        capital intensity, asset light, DuPont analysis, TBV, liquidate, total deposits, total loans""",
    ),
    "cash": Topic(
        rf"statements? of {_CONSOLIDATED}cash flows?|cash flows? statements?",
        "cash flow statement, statement of cash flows, cashflow statement",
        """cash flow, cashflow, FCF, OCF, capex, capital expenditure, capital spending, cash from operations,
        operating activities, investing activities, financing activities, depreciation, amortization, D&A,
        EBITDA, EBITDAR, dividends paid, paid dividends, cash dividends, payout ratio, retention ratio,
        dividend cover, buyback, share repurchases, stock repurchases, stock based compensation,
        share based compensation, SBC, cash burn, capital intensive, capital intensity, asset light""",
    ),
    "equity": Topic(
        r"statements? of .{0,60}(?:equity|deficit)|equity statements?",
        """statement of equity, statement of changes in equity, statement of shareholders equity,
        statement of stockholders equity, equity statement""",
    ),
    "comprehensive": Topic(
        r"statements? of .{0,40}comprehensive (?:income|loss|earnings)",
        "statement of comprehensive income, comprehensive income statement",
        "comprehensive income, comprehensive loss, OCI",
    ),
}

# A table is taken for a statement, less surely, if it has a phrase of each group, whatever its heading.
TELLTALE_ROWS = {
    "income": (
        ("revenue", "sales", "interest income", "premiums"),
        ("before income tax", "before tax", "before provision"),
        ("net income", "net earnings", "net loss"),
        ("basic",),
        ("diluted",),
    ),
    "balance": (
        ("total assets",),
        ("cash",),
        ("payable", "deposits"),
        ("total current assets", "total liabilities"),
    ),
    "cash": (
        ("operating activities",),
        ("investing activities",),
        ("depreciation", "amortization"),
        ("proceeds",),
    ),
}

# These are known by any of a passage's headings.
SECTIONS = {
    "discussion": Topic(
        r"discussion and analysis|md&a|results of operations|(?:financial|operating) review",
        "MD&A, management's discussion",
    ),
    "business": Topic(
        r"^(?:items? 1\W+(?:and 2\W+)?)?(?:our |description of )?business(?: overview)?$|company overview",
        "business section, business overview, business description",
        """business model, products and services, what products, major products, main products, industry,
        competitors, competition, customers, suppliers, employees, headcount, seasonality, cyclicality,
        operates in, what services""",
    ),
    "risks": Topic(r"risk factors", "risk factors", "risks, threats"),
    "legal": Topic(
        r"legal (?:proceedings|matters|actions)|litigation|contingencies",
        "legal proceedings",
        "legal, lawsuit, litigation, sued, court, class action, investigation, contingencies",
    ),
    "segments": Topic(
        r"segment|geographic|disaggregat",
        "segment information, segment note, segment reporting",
        "segment, division, business unit, region, geography, geographic, product category, product line",
    ),
    "acquisitions": Topic(
        r"acquisition|business combination|merger|divest|discontinued operations|separation|spin-?off",
        "business combinations",
        "acquisition, acquire, merger, takeover, M&A, divest, divestiture, spin off, discontinued operations",
    ),
    "debt": Topic(
        r"\bdebt\b|borrowings|credit (?:facilit|agreement)|notes payable|indebtedness",
        "debt note",
        "debt, borrowings, borrow, credit facility, credit agreement, revolver, bonds, covenant, maturities",
    ),
    "liquidity": Topic(
        r"liquidity", "liquidity and capital resources", "liquidity, cash equivalents, cash position, funding"
    ),
    "taxes": Topic(r"income tax|taxes on", "tax note", "tax rate, income taxes, deferred tax, tax benefit"),
    "benefits": Topic(
        r"pension|retirement|employee benefit|benefit plan",
        "pension note",
        "pension, retiree, retirement, postretirement, benefit plan",
    ),
    "derivatives": Topic(
        r"derivative|hedg|market risk",
        "market risk",
        "derivative, hedge, swap, notional, value at risk, currency risk, interest rate risk",
    ),
    "leases": Topic(r"\bleas(?:es|ing)\b", "lease note", "lease"),
    "restructuring": Topic(r"restructuring", "restructuring note", "restructuring, severance, layoffs"),
    "goodwill": Topic(r"goodwill|intangible", "goodwill note", "goodwill, impairment, intangible assets"),
    "shares": Topic(
        r"^dividends?\b|repurchase|^issuer purchases|^market information",
        "market for common equity",
        "dividend, buyback, repurchase, holders of record",
    ),
    "properties": Topic(r"^(?:item 2\W+)?properties$", "properties section", "headquarters, square feet"),
    "outlook": Topic(r"outlook|guidance$", "outlook", "guidance, forecast"),
    "adjusted": Topic(r"non-gaap|reconciliation|adjusted", "non-GAAP", "adjusted, organic"),
    "votes": Topic(r"vote of security holders", "voting results", "vote, AGM, annual meeting, nominee"),
    "officers": Topic(
        r"executive officers|departure of directors|appointment of",
        "executive officers",
        "new CEO, new CFO, successor, appoint, resign",
    ),
    "investments": Topic(
        r"^(?:note \w+\W+)?(?:[\w-]+ )?investments?\b|marketable securities|fair value measurement",
        "investments note",
        "short term investments, marketable securities, available for sale, held to maturity",
    ),
    "capital": Topic(
        r"regulatory capital|capital (?:ratios?|management|adequacy|requirements|risk)",
        "regulatory capital",
        "CET1, tier 1, RWA, risk weighted, capital ratio",
    ),
    "credit": Topic(
        r"credit (?:risk|quality|losses)|allowance for|\bloans\b",
        "credit quality",
        "allowance, charge offs, write offs, nonperforming, NPL, delinquent, delinquency",
    ),
    "reserves": Topic(
        r"unpaid (?:losses|claims)|loss reserves|underwriting|policy benefits",
        "loss reserves",
        "combined ratio, loss ratio, reserve development, catastrophe",
    ),
    "statistics": Topic(
        r"(?:operating|selected|key) (?:statistics|metrics|data)|key performance",
        "operating statistics",
        "load factor, RASM, CASM, ARPU, churn, occupancy, subscribers",
    ),
    "controls": Topic(
        r"controls and procedures|internal control", "controls and procedures", "material weakness"
    ),
}

# A statement has the totals alone. A question about one of these needs more than those.
NEED_DETAIL = (
    "segments", "legal", "benefits", "outlook", "adjusted", "restructuring", "derivatives", "investments",
    "capital", "credit",
)  # fmt: skip

# A form's cover has no heading of its own. It is known by this, the head of its table of listed securities.
COVER_TEXT = "title of each class"
ASKS_FOR_COVER = """registered to trade, securities are registered, registered securities, listed securities,
national securities exchange, stock exchange, ticker, trading symbol"""

# A question with one of these wants an explanation, which management gives, more than a statement's figure.
ASKS_WHY = "drove, driver, reason, cause, attributed to, contributed to, dragged, behind"

# A question with one of these may be answered in the year before the one that it names.
LOOKS_AHEAD = "guidance, outlook, forecast, expect, anticipate"

# A statement under one of these headings is an extract, or that of a part of the company.
NOT_PRIMARY = (
    r"^note \w|\bparent|guarantor|consolidating|^schedule|supplemental(?! data)|selected|summary|discussion"
)

# What a question says, and the words that a filing has for it or computes it from.
WORDING = {
    "capex, capital spending, capital expenditure": "capital expenditures, purchases of property equipment",
    "PP&E, PPE, PPNE, fixed assets": "property plant and equipment net",
    "COGS, cost of goods": "cost of sales, cost of revenue, cost of goods sold",
    "SG&A": "selling general and administrative",
    "R&D": "research and development",
    "D&A": "depreciation and amortization",
    "EPS": "earnings per share diluted",
    "EBIT": "operating income",
    "EBITDA, EBITDAR": "operating income, depreciation and amortization",
    "FCF": "free cash flow",
    "OCF, cash from operations, operating cash flow": "cash provided by operating activities",
    "opex": "operating expenses",
    "SBC": "stock based compensation",
    "OCI": "other comprehensive income",
    "AR, DSO": "accounts receivable",
    "AP, DPO": "accounts payable",
    "DIO": "inventories",
    "ROA, return on assets": "net income, total assets",
    "ROE, return on equity": "net income, total equity",
    "working capital, current ratio, quick ratio": "total current assets, total current liabilities",
    "gross margin": "gross profit, cost of sales",
    "operating margin": "operating income",
    "net margin, net profit, bottom line": "net income, net earnings",
    "top line": "revenue, net sales",
    "revenue": "net sales",
    "buyback": "repurchases",
    "M&A": "acquisitions, divestitures",
    "FX, forex": "foreign currency exchange",
    "YoY": "compared with prior year",
    "AGM": "annual meeting of shareholders",
    "CEO": "chief executive officer",
    "CFO": "chief financial officer",
    "lawsuit, legal": "litigation, legal proceedings",
    "geography, region": "geographic, countries, international",
    "guidance": "outlook, expects",
    "headcount, staff, workforce": "employees",
    "wages, salaries": "payroll, compensation",
    "retiree": "pension, postretirement benefit payments",
    "spin off": "separation",
    "high growth, growth company": "total revenue, net sales",
    "retain customers, retain members, customer retention": "retention, churn, renewal rate",
    "liquidate, TBV": "tangible book value per share",
    "comps, same store sales": "comparable sales",
    "NII": "net interest income",
    "NIM": "net interest margin, net yield",
    "CET1": "common equity tier 1",
    "RWA": "risk weighted assets",
    "ROTCE": "return on tangible common equity",
    "NPL": "nonperforming loans, nonaccrual",
    "AUM": "assets under management",
    "VaR": "value at risk",
    "RASM": "revenue per available seat mile",
    "CASM": "cost per available seat mile",
    "FFO": "funds from operations",
    "NOI": "net operating income",
    "ARPU": "average revenue per user",
}

# Words that say how to answer, not what about.
INSTRUCTIONS = """
answer question respond response give provide please help state explain calculate compute extract define
round decimal place unit usd million billion thousand percent assume perspective standpoint analyst judgment
base use utilize rely refer reference according consider information detail data shown outline primarily
clearly plainly explicitly directly following tell want need know useful relevant one two three
amount total metric fy fiscal
"""

# In a question these are finance's own abbreviations, not a company's initials. `&` is left out of them.
NOT_INITIALS = """
agm ap ar aum ccc ceo cfo da dio dpo dso eps fcf ffo fx fy gaap ma nii nim noi ocf oci pl ppe rd roa roe sbc
sec sga us usa usd var
"""

COMPANY_SUFFIXES = "inc incorporated corp corporation co company ltd limited plc llc lp nv sa ag se com"

# Many companies' names begin with one of these, so alone it names none.
COMMON_FIRST_WORDS = """
advanced america american applied bank best capital central digital dollar eastern energy federal first
general global gold home international market national new north northern public royal southern standard
state trade union united universal western
"""
