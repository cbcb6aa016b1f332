"""Figures beside their goals: printed as they come, and kept as JSON."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil


class Figure(msgspec.Struct, omit_defaults=True):
    part: str
    name: str
    value: int | float
    unit: str
    at_most: int | float | None = None
    at_least: int | float | None = None

    @property
    def amount(self):
        return _amount(self.value, self.unit)

    @property
    def goal(self):
        if self.at_most is not None:
            return f"at most {_amount(self.at_most, self.unit)}"
        return "" if self.at_least is None else f"at least {_amount(self.at_least, self.unit)}"

    @property
    def verdict(self):
        if self.at_most is not None:
            return "met" if self.value <= self.at_most else "missed"
        return "" if self.at_least is None else "met" if self.value >= self.at_least else "missed"

    @property
    def line(self):
        return f"  {self.name:<58} {self.amount:>12}   {self.goal:<20} {self.verdict}".rstrip()


class CaseResult(msgspec.Struct, omit_defaults=True):
    """One row of the `limits` part. What was not measured is None."""

    name: str
    milliseconds: float | None = None
    tenth_percent: float | None = None
    peak_megabytes: float | None = None
    slowest_search: float | None = None
    refusal_milliseconds: float | None = None
    names_limit: bool | None = None
    failure: str | None = None

    HEADINGS = ("Time", "A tenth", "Peak memory", "Slowest search", "Refusal", "Names limit")

    @property
    def cells(self):
        amounts = (
            (self.milliseconds, "ms"),
            (self.tenth_percent, "%"),
            (self.peak_megabytes, "MB"),
            (self.slowest_search, "ms"),
            (self.refusal_milliseconds, "ms"),
        )
        cells = ["" if value is None else _amount(value, unit) for value, unit in amounts]
        return [*cells, {None: "", True: "yes", False: "no"}[self.names_limit]]


class Report(msgspec.Struct):
    machine: str
    quick: bool
    figures: list[Figure] = []
    cases: list[CaseResult] = []

    @classmethod
    def read(cls, path):
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def write(self, path):
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    @property
    def summary(self):
        verdicts = [figure.verdict for figure in self.figures]
        return f"Goals: {verdicts.count('met')} met, {verdicts.count('missed')} missed."


def this_machine():
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores of {processor}, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def _amount(value, unit):
    if isinstance(value, int) or abs(value) >= 100:
        number = f"{value:,.0f}"
    else:
        number = f"{value:.{1 if abs(value) >= 10 else 2 if unit else 3}f}"
    return f"{number}{unit}" if unit in ("", "x", "%", "/s") else f"{number} {unit}"
