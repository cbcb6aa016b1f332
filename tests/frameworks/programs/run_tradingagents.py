"""TradingAgents' whole graph through four days: once with its own log, and once with ours in a run.

The model is a script behind an OpenAI-compatible endpoint, and the prices are made up.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import yfinance
from offline import report
from tradingagents.default_config import DEFAULT_CONFIG
from tradingagents.graph.trading_graph import TradingAgentsGraph

from finagent_memory.client import MemoryClient
from finagent_memory.client.tradingagents import TradingMemoryLog

# Each price is 100 until it moves, once, on 6 March.
LATER_CLOSES = {"NVDA": 95.0, "XOM": 104.0, "KO": 102.0, "BABA": 97.0, "SPY": 101.0}
# The portfolio manager's answers: a dictionary is structured output, and a string is free text.
DECISIONS = {
    "NVDA": "The bull argued for a rating: Buy.\nFinal rating: Sell",
    "XOM": {"rating": "Overweight", "executive_summary": "Add.", "investment_thesis": "Supply is tight."},
    "KO": "**Rating**: Hold\n\nNothing has changed.",
    "BABA": "评级：卖出。需求疲软。",
}
DAYS = {"2024-03-04": DECISIONS, "2024-03-07": DECISIONS, "2024-03-11": ["NVDA"], "2024-03-15": ["NVDA"]}


class MadeUpTicker:
    def __init__(self, symbol):
        self.info = {"longName": symbol}
        days = pd.bdate_range("2024-02-01", "2024-04-30")
        closes = [100.0 if day < pd.Timestamp("2024-03-06") else LATER_CLOSES[symbol] for day in days]
        self._prices = pd.DataFrame({"Close": closes}, index=days)

    def history(self, start, end, **_):
        return self._prices[(self._prices.index >= start) & (self._prices.index < end)]


class ScriptedModel(BaseHTTPRequestHandler):
    decision = None
    managers_prompt = None

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **self.reply(request)}
        body = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def reply(self, request):
        prompt = "\n".join(str(message["content"]) for message in request["messages"])
        if not prompt.startswith("As the Portfolio Manager"):
            move = re.search(r"Raw return[^:]*: (\S+)", prompt)
            return {"content": f"Lesson of a {move[1]} move." if move else "No strong view."}
        ScriptedModel.managers_prompt = prompt
        if isinstance(self.decision, str):
            return {"content": self.decision}
        call = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps(self.decision)}
        return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]}

    def log_message(self, *_):
        pass


def trade(graph, advance):
    """Returns the portfolio manager's prompts, by day."""
    prompts = dict.fromkeys(DAYS, "")
    for day, tickers in DAYS.items():
        advance(day)
        for ticker in tickers:
            ScriptedModel.decision = DECISIONS[ticker]
            graph.propagate(ticker, day)
            prompts[day] += ScriptedModel.managers_prompt
    return prompts


yfinance.Ticker = MadeUpTicker
endpoint = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
threading.Thread(target=endpoint.serve_forever, daemon=True).start()
config = DEFAULT_CONFIG | {
    "llm_provider": "openai_compatible",
    "backend_url": f"http://127.0.0.1:{endpoint.server_port}/v1",
    "quick_think_llm": "scripted",
    "deep_think_llm": "scripted",
    **{name: str(Path(name).absolute()) for name in ("results_dir", "data_cache_dir", "memory_log_path")},
}
# The market analyst alone, because the sentiment analyst fetches posts whatever the model says.
graph = TradingAgentsGraph(["market"], config=config)

trade(graph, advance=lambda day: None)
its_own_entries = graph.memory_log.load_entries()

with MemoryClient() as coordinator, coordinator.run("tradingagents", clock="2024-03-04") as run:
    graph.memory_log = TradingMemoryLog(client=run.agent("alpha", "trader"))
    prompts = trade(graph, run.advance)
    entries = graph.memory_log.load_entries()

report(
    run_id=run.run_id,
    prompts=prompts,
    entries=entries,
    its_own_entries=its_own_entries,
)
