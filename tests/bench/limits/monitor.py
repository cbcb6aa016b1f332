"""What is watched while a case runs: the service's memory, and another tenant's searches."""

import multiprocessing
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event

import psutil

from tests.bench.client import CallFailed, Client
from tests.bench.report import CaseResult
from tests.bench.texts import Texts
from tests.bench.timing import timed

CAP_BYTES = 10**9

_CASE_SECONDS = 300
_OTHER_TENANTS_MEMORIES = 200
_SEARCH_PAUSE_SECONDS = 0.02
_MEMORY_PAUSE_SECONDS = 0.01


class Killed(Exception):
    pass


class Monitor:
    """The searches come from a process of their own, which the benchmark's JSON work cannot hold up."""

    def __init__(self, service, texts):
        self._service = service
        other = service.new_tenant()
        other.store_all([{"text": texts.memory()} for _ in range(_OTHER_TENANTS_MEMORIES)])
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._searcher = context.Process(target=_search, args=(far_end, other.secret, texts.headlines))
        self._searcher.start()
        far_end.close()
        self.warm_up()

    def close(self):
        self._searcher.terminate()
        self._searcher.join()

    def warm_up(self):
        """The first search of a new process loads the tenant's index, which is no case's doing."""
        self._pipe.send(self._service.url)
        self._stop_searching(CaseResult("warm-up"))

    @contextmanager
    def watching(self, result, seconds=_CASE_SECONDS):
        """Raises `result`'s peak memory and slowest search to what is seen during the block."""
        self._pipe.send(self._service.url)
        try:
            with capped(self._service.process, result, seconds=seconds):
                yield
        except Exception:  # and not an interrupt, which has ended the searching process too
            self._stop_searching(result)
            raise
        if failure := self._stop_searching(result):
            raise CallFailed(f"Another tenant's search failed: {failure}")

    def _stop_searching(self, result):
        """Gives the error of the first search that failed, if any did."""
        self._pipe.send(None)
        slowest, failure = self._pipe.recv()
        result.slowest_search = max(result.slowest_search or 0, slowest)
        return failure


def _search(pipe, secret, headlines):
    """Searches from each URL received until the next message, and once more for work left behind."""
    texts = Texts(headlines, seed="searching")
    while True:
        slowest, failure, stopped = 0.0, None, False
        with closing(Client(pipe.recv(), secret)) as client:
            while not stopped:
                stopped = pipe.poll(_SEARCH_PAUSE_SECONDS)
                try:
                    slowest = max(slowest, timed(lambda: client.search(texts.query())))
                except (CallFailed, OSError) as error:
                    failure = failure or str(error)
                    client.close()
        pipe.recv()
        pipe.send((slowest, failure))


@contextmanager
def capped(process, result, cap=CAP_BYTES, seconds=_CASE_SECONDS):
    """Kills the process and raises `Killed` if its resident memory passes the cap, or the block overruns."""
    ended, deadline = Event(), time.monotonic() + seconds

    def watch():
        peak, last_look = 0, False
        with suppress(psutil.NoSuchProcess):
            while not last_look:
                last_look = ended.wait(_MEMORY_PAUSE_SECONDS)
                peak = max(peak, _peak_bytes(process))
                if peak > cap or time.monotonic() > deadline:
                    process.kill()
                    return peak, f"at {peak / 1e6:,.0f} MB" if peak > cap else f"after {seconds} s"
        return peak, None

    with suppress(FileNotFoundError):
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Linux then counts the peak afresh.
    with ThreadPoolExecutor(1) as thread:
        watcher = thread.submit(watch)
        try:
            yield
        finally:
            ended.set()
            peak, killed = watcher.result()
            result.peak_megabytes = max(result.peak_megabytes or 0, peak / 1e6)
            if killed:
                process.wait()
                raise Killed(f"The service was killed {killed}.")


def _peak_bytes(process):
    """Linux keeps the peak, so even one between two looks is seen. Elsewhere this is the present size."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1]) * 1024
    return process.memory_info().rss
