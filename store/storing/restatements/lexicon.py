"""The English of markets: which words mean the same, and which exclude each other.

Each list is one class of concepts. Semicolons separate the concepts, and commas the phrases for one concept.
A concept is named by its first phrase, and a phrase may stand under several. `gap.py` says how the classes
count: in most, two concepts exclude each other, as revenue does profit.
"""

_MEASURES = """
revenue, sales, turnover, top line, arr, takings, comps; profit, earnings, income, interest income, earn,
bottom line, profitable, eps, ebit, profitability, in black; loss, lose, in red, unprofitable; ebitda; margin,
nim; cash, liquidity, cash pile, cash balance, cash on hand; cash flow, fcf, cashflow, cash generation,
cash from operations; debt, debt free, borrowings, bond, notes, indebtedness, indebted, owe, debenture,
treasury, gilt, bund, jgb; loan, lend, borrow, credit facility, credit line, line of credit, revolver,
revolving credit facility; dividend, payout, distribution; buyback, buy back, repurchase, share buyback,
share repurchase, stock buyback, stock repurchase; capex, capital expenditure, capital spending,
capital investment, capital budget; cost, expense, opex, overhead; r&d, research and development, research;
marketing, advertising, ad; tax; assets, aum, assets under management; liabilities; book value; inventory,
stockpile; backlog, order book, order backlog; orders, bookings, order intake; billings; receivables,
receivable; payables, payable; deposits; stock, shares, share sale, share price, stock price, equities;
market share, share of market; market cap, market capitalisation, market capitalization, market value,
valuation, valued, worth; price target, target price, pt, price objective; yield; coupon; spread; volume;
volatility, vol, vix; interest rate, policy rate, benchmark rate, key rate, bank rate, funds rate,
borrowing costs, rates, base rate, cash rate, benchmark interest rate, interest rates, policy rates, rate cut,
rate hike, rate increase; inflation, cpi, consumer prices, consumer price index, inflation rate,
consumer price inflation; ppi, producer prices, wholesale prices; pce; gdp, gross domestic product, economy,
economic output, economic; unemployment, jobless, unemployment rate, jobless rate; jobs, employees, staff,
workers, workforce, headcount, positions, roles, payrolls, people, employ, layoff, lay off, laid off,
redundancies, nonfarm payrolls, personnel; wage, salary, compensation, hourly earnings; pmi,
purchasing managers index; confidence, sentiment; exports, export; imports; deficit, shortfall, trade deficit,
trade gap; surplus, glut, trade surplus; inflow; outflow, redemptions, withdrawals, investors pull,
clients pull; production, output, produce, pump; deliveries, deliver, shipments, ship; capacity; demand,
appetite; supply; reserves; subscribers, users, customers, members, dau, daus, mau, maus, clients,
subscriptions; churn, attrition; retention; occupancy, occupied; vacancy; utilisation, utilization;
load factor; traffic, footfall, visits; passengers; stores, shops, outlets, locations, branches, restaurants;
plant, factory, facility, mill; stake, holding, own, ownership, position; short interest, sold short;
leverage, gearing, levered; roe, return on equity; roa, return on assets; roic, return on invested capital;
p/e, pe, price to earnings, earnings multiple, times earnings; cet, common equity tier; sharpe; drawdown;
beta; var, value at risk; provision, loan loss provision, set aside; delinquency, npl, npls, non performing,
delinquent, arrears; impairment, writedown, write down, write off, writeoff, impair; tariff, duty, levy; fee,
commission; rent; premium; discount; exposure
"""
_QUALIFIERS = """
gross; operating, ebit, from operations, cash from operations; net, after tax, bottom line; pretax, pre tax,
before tax; free, fcf; adjusted, non gaap, underlying; gaap, statutory; core; headline; organic; same store,
comparable, like for like, comps, comparable store; recurring, arr; domestic; international, overseas, abroad;
online, e commerce, ecommerce, digital; retail; wholesale; senior; subordinated, junior; preferred; special,
one off, one time; manufacturing; services; new home; existing home; long term; short term; daily active, dau,
daus; monthly active, mau, maus; trade deficit, trade gap, trade surplus; budget; current account; initial;
continuing
"""
_DIRECTIONS = """
up, rise, raise, increase, grow, growth, gain, climb, jump, surge, soar, rally, advance, boost, lift, hike,
higher, expand, expansion, widen, improve, improvement, strengthen, spike, swell, rebound, add, upgrade,
upward, appreciate, accelerate, ramp up, step up, pick up, bump up, leap, leapt, rocket, mushroom, escalate,
blow out, blew out, edge up, tick up, top up, hire, skyrocket, balloon, quicken, stronger, bigger, larger,
wider, recover, upturn, uptick, build, heat up, rate hike, rate increase, shot up; down, fall, drop, decline,
decrease, cut, lower, reduce, reduction, slash, trim, slump, plunge, tumble, sink, slide, slip, shrink,
shrinkage, contracted, contraction, narrow, weaken, dip, ease, shed, pare, downgrade, downward, depreciate,
slow, slowdown, cool, plummet, crash, retreat, compress, compression, deteriorate, worsen, eliminate, axe,
layoff, lay off, laid off, redundancies, let go, scale back, pull back, sell off, sold off, tank, soften,
rate cut, weaker, smaller, fewer, erode, downturn, curb, dive, decelerate, moderate, squeeze, crater, dwindle,
nosedive, collapse, sag, fade, wane, taper, ebb, stumble, skid, diminish, edge down, tick down; tighten;
loosen; flat, unchanged, steady, hold, keep, maintain, reaffirm, reiterate, stable, on hold, stand pat,
not change, no change, affirm, stick with, stuck with, stand by, intact
"""
_EVENTS = """
buy, acquire, acquisition, purchase, takeover, take over, buyout, snap up, go long, long, accumulate, bid for,
buyer; sell, divest, divestiture, dispose, disposal, offload, unload, dump, sale, short, go short; exit,
emerge from, pull out, withdraw from, quit market; enter, entry; lend; borrow; grant; demote; charged,
bring charges, file charges, fraud charges, indict, indictment, accuse, prosecute; uphold, upheld; invalidate,
strike down, overturn; warn; discover, discovery; merge, merger, combine, tie up; spin off, spinoff,
carve out, demerge, separate; split, stock split; reverse split, reverse stock split; ipo,
initial public offering, go public, listing, float, flotation; delist; default, miss payment,
miss interest payment, miss coupon payment, miss bond payment, miss debt payment, fail to pay, fail to repay,
stop paying, nonpayment; repay, pay off, pay down, pay back, redeem; refinance; restructure, reorganise,
reorganize, overhaul; bankrupt, bankruptcy, insolvent, insolvency, go bust, bust, chapter eleven,
creditor protection, go under; resign, resignation, step down, quit, depart, departure, leave, left,
stand down, retire, step aside, walk out; fire, oust, dismiss, sack, force out, push out; appoint,
appointment, name, tap, promote, join; sue, sued, suing, lawsuit, suit, legal action, litigation,
take to court; settle, settlement, resolve; probe, investigate, investigation, inquiry, scrutiny, look into;
fine, penalty, penalise, penalize; recall; approve, approval, clear, clearance, green light, greenlight,
authorise, authorize, sign off, okay, nod, go ahead, accept; reject, rejection, turn down, block, refuse,
rebuff, veto, spurn, vote down; suspend, suspension, halt, pause, freeze, stop, scrap, cancel, cancellation,
call off, terminate, abandon, end, withdraw, pull, discontinue, omit, walk away, shelve, idle, revoke,
break down, fall through; resume, restart, reinstate, restore, reopen; delay, postpone, push back, defer,
put off; launch, unveil, introduce, roll out, debut, initiate; open; shut, close, shut down, shutdown,
shutter, closure, close down; strike, walkout, walk off, work stoppage; hack, cyberattack, cyber attack,
data breach, security breach, ransomware, hacker; breach, violate, violation, break, trip; comply, compliance,
compliant; partner, partnership, team up, alliance, collaborate, joint venture; win, prevail, award, land,
secure, clinch, obtain; renew, extend, extension; restate, restatement; replace, successor, take over from;
succeed, success, successful, meet primary endpoint, meet main goal, hit primary endpoint, pass; fail,
failure, flop, miss primary endpoint, miss main goal, flunk; ban, prohibit, outlaw, bar; invert, inversion;
steepen; flatten
"""
_SIDES = """
above, more than, exceed, higher than, greater than, at least, in excess of, beat, top, surpass, ahead of,
better than, outperform, outpace, north of, stronger than, overtake, overtook; below, less than, lower than,
at most, up to, beneath, miss, fall short, short of, worse than, underperform, lag, trail, south of,
fewer than, weaker than, undershoot, undershot, disappoint, no more than; in line, match
"""
_JUDGEMENTS = """
high, peak, record, highest, all time high, elevated; low, trough, lowest, all time low, record low; strong,
robust, solid, healthy, resilient, buoyant; weak, soft, poor, sluggish, tepid; bullish, optimistic, positive,
upbeat, constructive; bearish, pessimistic, negative, gloomy; overweight; underweight; neutral, equal weight;
undervalued, cheap, underpriced, inexpensive, bargain; overvalued, expensive, overpriced, pricey; overbought;
oversold; hawkish; dovish; junk, high yield, speculative grade, below investment grade, non investment grade;
investment grade; tight, scarce, shortage, constrained, short supply; ample, abundant, plentiful,
oversupplied; support; resistance; largest, biggest; lead, leader; smallest; calls; puts
"""
_PLACES = """
usa, united states, american, america; uk, britain, british, united kingdom; eurozone, euro area, euro zone;
europe, european, eu, european union; china, chinese, beijing; japan, japanese; germany, german; france,
french; italy, italian; spain, spanish; india, indian; canada, canadian; mexico, mexican; brazil, brazilian;
australia, australian; korea, korean, south korea; russia, russian; turkey, turkish; switzerland, swiss; asia,
asian; africa, african; latin america; north america, north american; argentina, argentine; saudi,
saudi arabia; chile, chilean; sweden, swedish; norway, norwegian; poland, polish; taiwan, taiwanese
"""
_INSTITUTIONS = """
fed, federal reserve, fomc; ecb, european central bank; boe, bank of england; boj, bank of japan; pboc,
people bank of china; snb, swiss national bank; rba, reserve bank of australia; boc, bank of canada; sec,
securities and exchange commission; doj, justice department, department of justice; ftc,
federal trade commission; fda, food and drug administration; ema, european medicines agency; imf,
international monetary fund; opec; moody; fitch; s&p, standard & poor; nasdaq; dow, dow jones
"""
_UNITS = """
barrel, bbl, bpd; tonne, ton; ounce, oz; gallon; litre, liter; bushel; acre; hectare; kilogram, kg
"""
_OFFICES = """
ceo, chief executive, chief executive officer, boss; cfo, chief financial officer, finance chief,
finance director, head of finance, finance head; coo, chief operating officer, operations chief; cto,
chief technology officer, technology chief; chairman, chair, chairwoman; founder, co founder; auditor,
audit firm, accounting firm; president; general counsel
"""
_GOODS = """
oil, crude, crude oil, brent, wti, petroleum; gas, natural gas, lng; gasoline, petrol; diesel; coal; gold,
bullion; silver; platinum; copper; aluminium, aluminum; nickel; zinc; iron ore; steel; lithium; wheat; corn,
maize; soybean, soy; coffee; cocoa; sugar; bitcoin, btc; ether, ethereum, eth; dollar, greenback; euro; yen;
sterling, pound; yuan, renminbi; franc; vehicle, car, auto, automobile; truck, lorry, pickup; aircraft, plane,
jet, airplane; chip, semiconductor, processor; drug, medicine, treatment, therapy, medication; vaccine; phone,
smartphone, handset
"""
_THINGS = """
rating, rated, credit rating; price, pricing, asp, selling price; contract; trial, study; covenant; fraud,
fraudulent, fraud charges; accounts, accounting, books, financial statements; unit, division, arm, segment,
subsidiary; regulator, watchdog, regulatory, authorities; shareholder, investor, stockholder; board,
directors; funding, financing, fundraising, capital, funding round; antitrust, competition; headquarters, hq,
head office; move, relocate, shift; outage, downtime, offline; defect, fault, flaw, faulty, defective; talks,
negotiations, negotiate, discussions; home, house, housing; recession; patent; permit, licence, license;
insider; offering, issue, issuance, bid; mature, maturity, due; brent; wti
"""
# If only one of two claims has one of these, they do not say the same.
_FRAMES = """
forecast, expect, expectation, guidance, guide, outlook, projected, projection, projections, predict,
anticipate, estimate, consensus, sees, foresee, target, aim, goal; maybe, may, might, could, possibly,
perhaps, whether, if, consider, weigh, mull, explore, unless, at risk, potential, unclear, would have, want,
hope, try, attempt, threaten, propose; rival, competitor, peer; supplier, vendor; industry average,
sector average; outside, exclude; interest income; burn, cash burn; open at; former, formerly
"""
_PER_SHARE = "per share, eps"
_FUTURE = "will, plan, intend, set to, going to, should, likely, poised, on track, about to, would, schedule"
_NEGATIONS = """
not, no, never, cannot, neither, nor, without, fail to, unable, deny, denial, rule out, avoid, avert,
unlikely, decline to, refuse to, refute, far from, no longer, yet to, decide against, stop short of,
cleared of, acquit, debt free
"""
_DENIALS = """
wrong, wrongly, false, falsely, untrue, incorrect, incorrectly, erroneous, erroneously, error, mistake,
mistaken, mistakenly, typo, misread, misreported, misstated, misprint, retract, retraction, corrected,
unfounded, baseless, debunk, inaccurate, disregard, ignore, contrary to, bogus, hoax, not true, not correct,
not accurate
"""
# Words that report a claim, or carry it, and add nothing to it.
_FILLERS = """
say, report, post, announce, announcement, state, disclose, show, reveal, confirm, tell, accord, reportedly,
note, come, come in, stand, reach, hit, total, amount, log, book, recorded, register, notch, generate, bring,
bring in, pull in, take, take in, make, get, go, give, put, set, see, run, achieve, deliver on, declare,
clock, print, land at, company, firm, group, inc, corp, corporation, co, ltd, plc, llc, ag, sa, nv, holdings,
business, management, maker, approximately, roughly, around, nearly, almost, exactly, level, figure, number,
value, rate, ratio, pace, period, result, latest, recent, recently, currently, now, already, still, overall,
full, whole, entire, new, fresh, sharply, slightly, significantly, officially, formally, per, each, worth of,
filing, file, agree, agreement, deal, sign, decide, decision, program, programme, trade, data, news, update,
source, fiscal, quarter, year, month, day, end of, year end, quarter end, ended with, ended at, ended quarter,
ended year, finish, look, seem, appear, remain, continue, face, receive, carry, sit, pay, spend, equal,
equivalent, not only, one, another, additional, further, however, meanwhile, separately, also, indeed,
analyst, think, believe, view, become, turn, seek, suffer, experience, basis, protection, market, reading,
size, worldwide, global, outstanding, point, percent, mr, ms, away, back, range, via, round, out, off, last,
session, quote, close at, close to, end day, end session, end week, account for, accounts for, make up,
represent, control, base, cost to, complete, finalise, finalize, activist, set up, relative, compare,
indicate, suggest, acknowledge, mention, understand, apparently, actually, notably, heavily, broadly,
research note
"""

CLASSES = {
    "measure": _MEASURES,
    "qualifier": _QUALIFIERS,
    "direction": _DIRECTIONS,
    "event": _EVENTS,
    "side": _SIDES,
    "judgement": _JUDGEMENTS,
    "place": _PLACES,
    "institution": _INSTITUTIONS,
    "office": _OFFICES,
    "good": _GOODS,
    "unit": _UNITS,
    "thing": _THINGS,
    "frame": _FRAMES,
    "per share": _PER_SHARE,
    "future": _FUTURE,
    "negation": _NEGATIONS,
    "denial": _DENIALS,
    "filler": _FILLERS,
}

# Stemming would give each of these the stem of a word that means something else, as `rating` that of `rate`.
_UNSTEMMED = """
rating ratings rated rates earnings holding holdings shares operating positive positions marketing securities
billings bookings housing contracted recorded corrected projected sees notes calls puts valued orders economic
listing takings accounts books receivables payables competition production organic international comparable
adjusted services united authorities expensive constructive reserves fed goal separate exports deliveries
contraction sales withdrawals funding charged combined initial continuing underlying receivable france
borrowings unlikely likely locations projection projections digital terminal inside author utility utilities
custom liquid distributor
"""
UNSTEMMED = frozenset(_UNSTEMMED.split())
