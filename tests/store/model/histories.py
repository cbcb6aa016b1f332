"""Random sequences of steps. They draw on few texts, keys and days, so that steps often meet."""

from dataclasses import dataclass, field
from itertools import count

from tests.store.model.memory import NEVER, PEOPLE, POOLS, PRESENT, SOON, may_read
from tests.store.model.tenant import Tenant

DAYS = range(9)
CLAIMS = [
    "Copper demand grew 5 percent",
    "Copper demand grew 7 percent",
    "Oil supply is tight",
    "Gold is bid",
]
SPELLINGS = ["{}", "{}", "{}", "- {}", "**{}**", '> "{}"']

# How often each kind of step is taken, before a history shifts these at random.
WEIGHTS = {
    "store": 6,
    "correct": 5,
    "share": 3,
    "settle": 3,
    "retract": 1.5,
    "expire": 0.7,
    "dispute": 1.5,
    "verify": 3,
    "reject": 1.5,
    "say": 1.5,
    "keep": 3,
    "forget": 1,
    "forget_session": 1,
    "start_run": 1.5,
    "fork_run": 0.3,
    "move_clock": 1,
    "promote": 3,
    "delete_run": 1.5,
}


@dataclass(frozen=True)
class Step:
    number: int
    verb: str
    by: str
    target: str | None = None
    run: str | None = None  # It is taken with a key of this run.
    day: int | None = None  # The `known_at` that it states.
    fields: dict = field(default_factory=dict)

    @property
    def name(self):
        return str(self.number)

    def __repr__(self):
        stated = [
            f"{name}={value!r}" for name, value in list(vars(self).items())[3:] if value not in (None, {})
        ]
        return f"Step({', '.join([str(self.number), repr(self.verb), repr(self.by), *stated])})"


def random_history(random, favoured):
    """Yields each step with the model as it is before that step. The caller lets the model take it."""
    model, drawing = Tenant(), Drawing(random, favoured)
    for number in count():
        step = None
        while step is None:
            step = drawing.step(model, number)
        yield model, step


class Drawing:
    """Each history has habits of its own, since long chains of related steps are rare in an even mix."""

    def __init__(self, random, favoured):
        self.random, self.pick = random, random.choice
        self.weights = [
            weight * (3 if verb in favoured else self.pick([0.3, 1, 1, 2]))
            for verb, weight in WEIGHTS.items()
        ]
        self.share_in_runs = self.pick([0.2, 0.5, 0.8])
        self.share_backdated = self.pick([0.2, 0.7, 1])
        self.claims = CLAIMS[: self.pick([2, 3, 4])]
        self.agents = self.mostly(list(POOLS))
        self.visibilities = self.mostly(["private", "pool", "tenant"])
        self.kinds = self.mostly(["note", "lesson", "decision"])
        self.facts = self.mostly([None, "demand", "supply"])
        self.periods = self.mostly([0, 1, 4])

    def mostly(self, values):
        return values + [self.pick(values)] * self.pick([2, 10])

    def chance(self, share):
        return self.random.random() < share

    def step(self, model, number):
        """None if the kind of step that was drawn has nothing to act on yet."""
        (verb,) = self.random.choices(list(WEIGHTS), self.weights)
        if verb in ("start_run", "fork_run", "move_clock", "promote", "delete_run"):
            return self.run_step(model, number, verb)
        if verb in ("forget", "forget_session"):
            return self.forget_step(model, number, verb)
        runs = [] if verb in ("verify", "reject") else model.live_runs()
        run = self.pick(runs) if runs and self.chance(self.share_in_runs) else None
        owner = model.runs[run].owner if run else "admin"
        agent = self.pick([agent for agent in self.agents if may_read(owner, agent)])
        if verb == "say":
            return Step(number, verb, agent, run=run, fields={"text": unique_text(number)})
        if verb == "keep":
            said = [(name, by) for _, name, by, _ in model.world(run).messages if may_read(owner, by)]
            if not said:
                return None
            name, by = self.pick(said[-2:])
            fields = {"kind": self.pick(["note", "lesson"]), "visibility": self.pick(self.visibilities)}
            return Step(number, verb, by, name, run, fields=fields)
        if verb == "store":
            return self.store_step(model, number, agent, run)
        return self.change_step(model, number, verb, agent, run)

    def store_step(self, model, number, agent, run):
        fields = {
            "text": self.text(number),
            "kind": self.pick(self.kinds),
            "visibility": self.pick(self.visibilities),
            "fact": self.pick(self.facts),
            "valid_from": self.pick(self.periods),
            "valid_to": self.pick([NEVER, NEVER, NEVER, 6]),
        }
        sources = model.world(run).visible(agent, model.runs[run].clock if run else NEVER)[-3:]
        earliest = 0
        if sources and self.chance(0.9 if fields["kind"] == "decision" else 0.2):
            source = self.pick(sources)
            fields["cites"], earliest = (source.name,), source.known_at
        return Step(number, "store", agent, run=run, day=self.day(run, earliest), fields=fields)

    def change_step(self, model, number, verb, agent, run):
        owner, now = (model.runs[run].owner, model.runs[run].clock) if run else ("admin", NEVER)
        memories = [m for m in model.world(run).memories.values() if may_read(owner, m.author)]
        if verb == "settle":
            memories = [m for m in memories if m.kind == "decision" and m.known_at <= now]
        elif self.chance(0.9):  # The rest of the time, the step is likely to be refused.
            memories = [m for m in memories if m.known_at <= now and not m.is_withdrawn(now)]
            memories = [m for m in memories if m.name not in model.forgotten]
        if verb in ("verify", "reject") and self.chance(0.7):
            memories = [m for m in memories if m.status(now) == "pending"] or memories
        if verb == "share" and self.chance(0.9):
            memories = [m for m in memories if m.visibility != "tenant"]
        if not memories:
            return None
        memory = self.pick(memories[-4:])

        by, fields = memory.author, {}
        if verb in ("verify", "reject"):
            by = self.pick(PEOPLE)
        elif verb == "dispute" and self.chance(0.5):
            by = agent
        elif verb in ("correct", "retract") and not run and self.chance(0.3):
            by = "reviewer"
        if verb == "correct":
            same, other = {"text": memory.text}, {"text": self.text(number)}
            fields = self.pick([other, other, other, same, {"source": self.pick(["filing", "call"])}])
        elif verb == "share":
            fields = {"visibility": self.pick(["pool", "tenant", "tenant"])}
        elif verb == "settle":
            fields = {"value": self.pick([-2, 0, 1, 4])}
        # An outcome may be posted early even in a run. A reviewer cannot backdate.
        day = None if by == "reviewer" else self.day(run and verb != "settle", memory.known_at)
        return Step(number, verb, by, memory.name, run, day, fields)

    def run_step(self, model, number, verb):
        runs, clock = model.live_runs(), self.pick([2, 5, 8, SOON, SOON])
        if verb in ("start_run", "fork_run") and len(runs) > 1:
            return None
        if verb == "start_run":
            return Step(number, verb, self.pick(["admin", "coordinator"]), fields={"clock": clock})
        if not runs:
            return None
        name = self.pick(runs)
        run, fields = model.runs[name], {"to": clock} if verb == "move_clock" else {}
        if verb != "move_clock" and not run.own_memories():
            return None
        if verb == "promote" and self.chance(0.4):
            fields = {"memories": [self.pick(run.own_memories()[-2:]).name]}
        return Step(number, verb, run.owner, name, fields=fields)

    def forget_step(self, model, number, verb):
        if verb == "forget":
            targets = sorted({name for world in model.worlds() for name in world.memories})
        else:
            worlds = [model.real, *(run.world for run in model.runs.values())]
            targets = [session for world in worlds for _, _, session, _ in world.messages]
        options = {option: True for option in ("cascade", "earlier_versions") if self.chance(0.35)}
        return Step(number, verb, "admin", self.pick(targets), fields=options) if targets else None

    def text(self, number):
        return (
            unique_text(number) if self.chance(0.2) else self.pick(SPELLINGS).format(self.pick(self.claims))
        )

    def day(self, in_run, earliest):
        """Mostly no earlier than what the step refers to, so that most steps are accepted."""
        if in_run or (earliest >= PRESENT and self.chance(0.95)) or not self.chance(self.share_backdated):
            return None
        return self.pick([day for day in DAYS if day >= earliest or self.chance(0.1)] or DAYS)


def unique_text(number):
    """No other step writes it, so once it is forgotten it must appear nowhere."""
    return f"The client holds account X{number}Z"
