"""Words that tell whether a phrase names a company. All are in lower case, without punctuation."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The parts of a name, from the least telling to the most.
LEGAL_FORMS = _set("inc corp co ltd plc llc lp llp nv sa ag se ab asa spa oyj gmbh bv na com")
GROUP_WORDS = _set("group holdings companies")
BROAD_WORDS = GROUP_WORDS | _set(
    """international worldwide global technologies systems platforms brands enterprises industries
    communications solutions motor motors laboratories stores wholesale"""
)
TRADE_WORDS = BROAD_WORDS | _set(
    """advisors aerospace air airlines airways aluminum analytics apparel asset associates athletica auto
    automation automotive aviation bancorp bancshares bank banks beauty beverage biosciences biotech brewing
    brothers capital care chemical chemicals coal construction consulting consumer cruise cruises data defense
    devices diagnostics digital drilling electric electronics energy engineering entertainment equipment
    equities equity estate exploration finance financial food foods fund gaming gas gold health healthcare
    homes hospitality hotels industrial instruments insurance interactive investment investments investors
    life line lines logistics management manufacturing market markets materials media medical metals minerals
    mining mobile mortgage natural network networks news oil partners payments petroleum pharma pharmaceutical
    pharmaceuticals power products properties property realty reit research residential resorts resources
    restaurants retail rubber sciences securities semiconductor service services shipping silver software
    solar sons sports steel storage tech technology telecom therapeutics tire transport travel trust utilities
    ventures water wireless works"""
)
# What a name's words stand for, where lists of securities shorten them.
SPELLINGS = {
    "incorporated": "inc",
    "corporation": "corp",
    "company": "co",
    "limited": "ltd",
    "cos": "companies",
    "grp": "group",
    **dict.fromkeys(("holding", "hldg", "hldgs"), "holdings"),
    "intl": "international",
    "natl": "national",
    "genl": "general",
    "bros": "brothers",
    "labs": "laboratories",
    "mfg": "manufacturing",
    "svcs": "services",
    "finl": "financial",
    "rlty": "realty",
}

# These end a phrase even when a headline capitalises them.
FUNCTION_WORDS = _set(
    """a about after again against ahead amid an and are as at be because been before but by can could despite
    did do does during for from had has have he her here his how i if in into is it its may might my no not of
    or our says she should since than that the their there these they this those to until versus vs was we
    were what when where which while who why will with would you your"""
)
# Like function words, but some names begin with them.
LOOSE_WORDS = _set("all down just like now off on out over so under up")
DETERMINERS = _set("a an another any each every her his its my no our the their your")

# Before a name.
KINDS_OF_COMPANY = _set(
    """airline automaker broker carmaker carrier chain chipmaker conglomerate drugmaker firm giant grocer
    insurer lender maker miner operator owner parent peer producer retailer rival supplier"""
)
TRADING_VERBS = _set(
    """accumulate acquire acquires bought buy buys downgrade downgraded downgrades long overweight sell sells
    short shorted sold trim trimmed underweight upgrade upgraded upgrades"""
)
OWNED = _set("shares ceo cfo shareholders")  # as in "shares of"
# After a name: what only a company has, what it does, and what shows that the word is something else.
COMPANY_NOUNS = _set(
    """shares stock earnings ceo cfo coo chairman executive executives exec execs founder shareholders
    spokesman spokeswoman spokesperson employees q1 q2 q3 q4 quarterly ipo said announced announces"""
)
COMPANY_VERBS = _set(
    """acquired acquires added adds advanced agreed agrees beat beats buys climbed climbs cuts declined
    dropped drops expects falls fell forecasts gained gains guided guides hires jumped jumps launched launches
    lifts lost lowers misses names plans plunged plunges posted posts raises rallied rallies recalls reported
    reports rises rose sank says sees sells sinks slashes slid slides slipped slumped slumps soared soars sued
    sues surged surges tops tumbled tumbles unveiled unveils warned warns
    sales revenue results profit guidance dividend analyst analysts strategist strategists economist"""
)
LABELLED = _set("allocation date level price prices range rate return size trade trades weight zone")
OTHER_THINGS = _set("basin forest jungle rainforest region river variant")
# The last words of the names of places and institutions.
OTHER_NAMES = _set(
    """academy airport arena avenue award awards bay beach center centre church city college county endowment
    family foundation hall hospital index institute island lake library mountain museum park prize road school
    square stadium street theater theatre university valley"""
)
TITLES = _set("mr mrs ms dr sir st president senator sen rep governor gov judge chair secretary professor")

# Common in market writing, though not in English at large.
MARKET_WORDS = _set(
    """bearish bitcoin blockchain bullish buyback covid crypto cyber dividend dovish downside ether ethereum
    euro fintech forex frontier futures hawkish hedge internet macro momentum nano online outlook pandemic
    pioneer pivot portfolio premier quantum rally rebound recession reliance selloff sentiment staples
    stimulus summit surge tariff treasury upside vanguard volatility yen"""
)
# Common in English at large, but seldom capitalised in market writing except as names.
MOSTLY_NAMES = _set("alphabet apple delta spy")

# Indexes and exchanges: the company behind one is meant only when the text says so.
INDEXES = _set("cboe dax dow dowjones ftse msci nasdaq nikkei nyse russell sp stoxx tsx")
CALENDAR = _set(
    """january february march april may june july august september october november december jan feb mar apr
    jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday mon tue wed thu
    fri sat sun christmas easter eve santa"""
)
PLACES = _set(
    """united national general federal first new central eastern western northern southern east west north
    south pacific atlantic continental universal royal midwest
    africa african america americas american asia asian europe european arctic caribbean argentina australia
    australian austria belgium brazil brazilian britain british canada canadian chile china chinese colombia
    cuba denmark dutch egypt england english finland france french german germany greece greek india indian
    indonesia iran iraq ireland irish israel italian italy japan japanese korea korean malaysia mexican mexico
    netherlands nigeria norway norwegian pakistan peru poland portugal qatar russia russian saudi scotland
    singapore spain spanish sweden swiss switzerland taiwan thailand turkey ukraine venezuela vietnam
    alabama alaska arizona arkansas california carolina colorado connecticut dakota delaware florida georgia
    hawaii hawaiian idaho illinois indiana iowa kansas kentucky louisiana maine maryland massachusetts
    michigan minnesota mississippi missouri montana nebraska nevada ohio oklahoma oregon pennsylvania
    tennessee texas utah vermont virginia washington wisconsin wyoming
    amsterdam atlanta austin baltimore beijing berlin boston brent bristol brooklyn brussels buffalo
    burlington cambridge camden chicago cincinnati cleveland columbia coventry dallas davos denver detroit
    dubai erie essex frankfurt geneva hollywood houston hudson london madrid manchester manhattan miami milan
    montreal moscow mumbai nashville norfolk omaha ontario orlando oxford paris permian philadelphia phoenix
    pittsburgh portland princeton richmond rome seattle seoul shanghai shenzhen sydney tokyo toronto vancouver
    zurich harvard stanford yale
    unitedstates unitedkingdom northamerica northamerican southamerica latinamerica newyork newyorkcity
    newjersey newengland newmexico newzealand hongkong lasvegas losangeles sanfrancisco sandiego sanjose
    sanjuan paloalto elpaso kansascity stlouis siliconvalley wallstreet mainstreet puertorico
    federalreserve whitehouse asiapacific latam"""
)
GIVEN_NAMES = _set(
    """aaron adam alan albert alex alexander alice amy andrew andy ann anna anne anthony archer arthur barbara
    ben benjamin bernard betty bill bob brad brian bruce carl carlos carol catherine cathie charles charlie
    chris christine christopher craig dan daniel dave david dennis diana don donald doug douglas ed edward eli
    elizabeth elon emily emma eric estee ethan francis frank franklin fred gary george gerald gordon greg
    harold harrison harry helen henry howard hugo ian jack jacob james jamie jane janet jason jay jean jeff
    jeffrey jennifer jeremy jerome jerry jessica jim joe john jon jonathan joseph josh julia julie karen kate
    keith ken kenneth kevin kim kimberly larry laura lauren lawrence leo linda lisa liz lloyd louis marc
    margaret maria mark martha martin mary matt matthew michael michelle mike nancy neil nicholas nick oliver
    oscar pat patrick paul peter phil philip rachel ralph ray raymond richard rick rob robert robin roger ron
    ronald roy ryan sam samuel sara sarah scott sean simon stanley stephen steve steven susan ted thomas tim
    timothy todd tom tony tyler victor victoria vincent walt walter warren wayne william wm"""
)
# The commonest surnames, and those that market news uses alone.
SURNAMES = _set(
    """adams allen anderson bailey baker bell bennett brooks brown campbell carter clark collins cook cooper
    cox davis edwards evans fisher garcia graham gray green hall hamilton harris hill hughes jackson johnson
    jones kelly kennedy king lee lewis lincoln marshall miller mitchell moore morgan morris murphy myers
    nelson parker patterson perry peterson phillips reed reynolds roberts robinson rogers ross sanders smith
    stewart sullivan taylor thompson turner walker ward watson white williams wilson wright young
    bernanke biden buffett bush clinton draghi icahn lagarde musk obama powell putin trump xi yellen"""
)

# Never a bare ticker or a short name: the commonest words, then the usual abbreviations.
ABBREVIATIONS = _set(
    """ai all am any big buy eat for go good has high hold it key low net new next now old on one open or out
    real see sell so top two up very well
    aa aaa abs acc adr ads aed afp agm aka aml amt ap apac api app apr apy ar arpu arr asap asc asu asx
    ath atm atr aud aum avg bbb bc bea bls bn boc boe boj bps brl bs bse btc btw cac cad cagr cao cape
    capex capm cb cbo cd cdc cdo cds ceo cet cfa cfd cfo cftc chf cia cio clo cmbs cmo cny cogs coo cot cpa
    cpi cpu cre cst cta cto cv dca dcf dd diy dji djia dm dma dna doe doj dow dr dtc dte dxy ebit ebt ecb
    edt eia em ema emea eod eoy epa eps erp esg esop est et eta etc etf eth etn etp eu eur ev evp faa fang faq
    fasb fbi fcc fcf fda fdi fdic fed ferc ffo fifo fomc fomo ftc fx fy fyi gaap gbp gdp gfc gics gmt gmv gnp
    gop gp gps gpu gw hkd hq hr hy ict id iea ifrs ig ii iii imf imo inr iot ip ipo ir ira irr irs isa ism iso
    iv jpy jr jv kpi krw kyc lbo lifo llm lme lng lse ltm ltv macd mba mbs mlb mlp mm mom mpc mtd mw mxn
    nafta nasa nato nav nba nbc ndx nfl nfp nft ngl nhs nii nim noi npl npv nse ntm nyc nzd occ oecd oem oi ok
    opec opex os otc otm itm pb pboc pc pce pdf pe peg pm pmi pnl pos ppe ppi ppp pr ps pst pt qa qe qoq qt
    qtd rba rbi rev rfp rmb roa roe roi roic rsi rsu rv saas sar sbc sdr sec sgd sku sl sma sme snb sofr sox
    spac spr spx sr suv svp ta tam tarp tba tbd tips tp tsr ttm tv uae uaw uk un url us usa usd usda ust utc
    var vat vc vix vol vp vr vwap wacc who wsj wti wto yoy ytd ytm zar
    pl rd sga q1 q2 q3 q4 h1 h2 2d 3d 4g 5g midcap"""
)
# Tickers when the words around them say so.
AMBIGUOUS_TICKERS = _set(
    """ak al az ca ct dc de es fl ga hi ia il ks ky la ma md me mi mn mo ms mt nc nd ne nh nj nm nq ny oh pa
    ri sc sd sf tn tx ut va vt wa wi wv wy cl gc ice"""
)
