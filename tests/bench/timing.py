"""Timing calls so that whatever else the machine does falls on all of them alike."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

_CALLS_PER_TURN = 10


@dataclass(frozen=True)
class Timings:
    milliseconds: list[float]

    @property
    def median(self):
        return float(np.median(self.milliseconds))

    @property
    def p99(self):
        return float(np.percentile(self.milliseconds, 99))


@dataclass(frozen=True)
class SelfTimed:
    """What a call returns when it was timed where it ran, in another process."""

    milliseconds: float


def timed(call):
    """How many milliseconds the call took."""
    began = time.perf_counter()
    result = call()
    ended = time.perf_counter()
    return result.milliseconds if isinstance(result, SelfTimed) else (ended - began) * 1000


def interleave(calls, rounds, *, warm_up=None, turn=_CALLS_PER_TURN):
    """`Timings` of `rounds` calls of each, by name. They take short turns, in a shuffled order."""
    for call in calls.values():
        for _ in range(rounds // 2 if warm_up is None else warm_up):
            call()
    took = {name: [] for name in calls}
    names, shuffler = list(calls), random.Random(0)
    for done in range(0, rounds, turn):
        shuffler.shuffle(names)
        for name in names:
            took[name] += [timed(calls[name]) for _ in range(min(turn, rounds - done))]
    return {name: Timings(milliseconds) for name, milliseconds in took.items()}


def together(calls):
    """Run each call on a thread of its own. The seconds until the last has ended."""
    calls = list(calls)
    began = time.perf_counter()
    with ThreadPoolExecutor(len(calls)) as threads:
        for running in [threads.submit(call) for call in calls]:
            running.result()
    return time.perf_counter() - began


def meanwhile(work, probe, pause=0.0):
    """Do `work` on a thread, and repeat `probe` until it ends. Gives its result, and the probe's results."""
    probed = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while not running.done():
            probed.append(probe())
            time.sleep(pause)
    return running.result(), probed
