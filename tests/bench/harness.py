"""What a part of the benchmark is given. Services and data are set up on first use, and then shared."""

import json
import os
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from tests.bench.floors import Floors
from tests.bench.report import Figure, Report, this_machine
from tests.bench.service import Service
from tests.bench.texts import Texts, observations, read_headlines, write_headlines

_QUICK_HEADLINES = 2_000


class Bench:
    def __init__(self, data, *, quick, keep, peers, largest, cases, scale, release=None):
        self.data, self.quick, self.peers, self.largest = data, quick, peers, largest
        self.cases, self.scale, self.release = cases, scale, release
        self.report = Report(this_machine(), quick)
        self.part = ""
        self.texts = Texts(read_headlines(data)[-_QUICK_HEADLINES if quick else 0 :], seed="measuring")
        self._stack = ExitStack()
        self.scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self._keep = keep
        self._shared = {}

    def close(self):
        self._stack.close()

    def size(self, full, *, quick):
        return quick if self.quick else full

    def figure(self, name, value, unit="", **goal):
        """The goal, if there is one, is `at_most` or `at_least`."""
        figure = Figure(self.part, name, value if isinstance(value, int) else float(value), unit, **goal)
        self.report.figures.append(figure)
        print(figure.line, flush=True)

    def say(self, remark):
        print(f"  ({remark})", flush=True)

    def shared(self, name, open_it):
        """What the context manager `open_it()` gives, opened once and held to the end of the benchmark."""
        if name not in self._shared:
            self._shared[name] = self._stack.enter_context(open_it())
        return self._shared[name]

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def own_service(self, **settings):
        return Service(self.new_folder(), **settings)

    @property
    def service(self):
        return self.shared("service", self.own_service)

    @cached_property
    def floors(self):
        return self.floors_on(self.service)

    def floors_on(self, service):
        return self.shared(service, lambda: closing(Floors(service, self.texts)))

    @cached_property
    def imported(self):
        """The admin of a tenant with every headline, and how many a second the import command stored."""
        admin = self.service.new_tenant()
        headlines = self.texts.headlines
        self.say(f"importing {len(headlines):,} headlines")
        file = write_headlines(self.scratch / "headlines.csv", headlines)
        finished, stored = self.service.import_headlines(file, admin)
        # An import stores a repeated row once. The peers hold every row, so this tenant must too.
        if repeats := list((Counter(headlines) - Counter(set(headlines))).elements()):
            admin.store_all(observations(repeats))
        return admin, stored / finished.seconds

    @property
    def headlines(self):
        return self.imported[0]

    def load(self, name, fill):
        """Have `fill(folder)` do a slow load, unless it is kept. Gives the folder and the JSON of `fill`."""
        home = (self._keep or self.scratch) / (f"{name}-quick" if self.quick else name)
        folder, note = home / "store", home / "loaded.json"
        if not note.exists():
            self.say(f"loading {name}")
            if folder.exists():  # from a load that was cut short
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
            note.write_text(json.dumps(fill(folder)))
        return folder, json.loads(note.read_text())

    def load_to_use(self, name, fill):
        """As `load`, but a kept folder is copied, so that every benchmark starts from the same data."""
        folder, note = self.load(name, fill)
        if self._keep:
            folder = shutil.copytree(folder, self.new_folder(), dirs_exist_ok=True)
        os.sync()  # or the disk would still be busy while commits are timed
        return folder, note
