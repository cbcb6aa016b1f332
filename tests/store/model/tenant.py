"""A tenant: the real data and its runs, with promoting and forgetting, which reach across them."""

from dataclasses import dataclass

from tests.store.model.memory import NEVER, PRESENT, SERVED, Memory, Refusal
from tests.store.model.records import linked
from tests.store.model.world import World


@dataclass
class Run:
    """It begins as a full copy of the real data, or of the run that it forks."""

    world: World
    owner: str
    clock: int
    pinned: set  # The names of the real memories.
    is_deleted: bool = False

    def own_memories(self):
        return [m for m in self.world.visible("admin", self.clock) if m.name not in self.pinned]


class Tenant:
    """Each kind of step is a method. A step's `name` is also the name of whatever it makes."""

    def __init__(self):
        self.forgotten = set()
        self.real = World(self.forgotten)
        self.runs = {}

    def take(self, step):
        """The status of the refusal, if there is one. Otherwise what a forget lists, or None."""
        try:
            return getattr(self, step.verb)(step)
        except Refusal as refusal:
            return refusal.status

    def world(self, run):
        return self.runs[run].world if run else self.real

    def time(self, step):
        if step.run:
            return self.runs[step.run].clock
        return PRESENT + step.number if step.day is None else step.day

    def live_runs(self):
        return [name for name, run in self.runs.items() if not run.is_deleted]

    def worlds(self):
        return [self.world(run) for run in (None, *self.live_runs())]

    def all_ever_written(self):
        """By name. The model's knowledge of where a memory came from outlasts deleted runs and forgetting."""
        worlds = [self.real, *(run.world for run in self.runs.values())]
        return {name: memory for world in worlds for name, memory in world.memories.items()}

    def store(self, step):
        written = {"name": step.name, "author": step.by, "written_by": step.by, "known_at": self.time(step)}
        self.world(step.run).store(Memory(**written, **step.fields))

    def settle(self, step):
        at = max(self.time(step), step.day or 0)
        self.world(step.run).settle(step.target, at, step.number, **step.fields)

    def correct(self, step):
        self.world(step.run).correct(step.target, self.time(step), step.by, step.name, **step.fields)

    def share(self, step):
        self.world(step.run).share(step.target, self.time(step), step.by, step.name, **step.fields)

    def _change(self, step):
        getattr(self.world(step.run), step.verb)(step.target, self.time(step), step.by)

    retract = expire = dispute = verify = reject = _change

    def say(self, step):
        self.world(step.run).messages.append((self.time(step), step.name, step.by, step.fields["text"]))

    def keep(self, step):
        """Each agent has one session, which goes by the agent's name."""
        world, at = self.world(step.run), self.time(step)
        text = dict(world.session(step.by, at)).get(step.target)
        if text is None:
            raise Refusal(404)
        owners = dict.fromkeys(("author", "written_by", "kept_from"), step.by)
        world.store(Memory(name=step.name, text=text, known_at=at, valid_from=at, **owners, **step.fields))

    def start_run(self, step):
        self.runs[step.name] = Run(self.real.copy(), step.by, step.fields["clock"], set(self.real.memories))
        self.runs[step.name].world.is_run = True

    def fork_run(self, step):
        parent = self.runs[step.target]
        self.runs[step.name] = Run(parent.world.copy(), step.by, parent.clock, parent.pinned)

    def move_clock(self, step):
        if step.fields["to"] < self.runs[step.target].clock:
            raise Refusal(422)
        self.runs[step.target].clock = step.fields["to"]

    def delete_run(self, step):
        self.runs[step.target].is_deleted = True

    def promote(self, step):
        """All or nothing. Without `memories`, it takes all that the run serves of its own."""
        run, real, now = self.runs[step.target], self.real.copy(), self.time(step)
        if names := step.fields.get("memories"):
            chosen = [m for m in run.own_memories() if m.name in names and m.status(run.clock) in SERVED]
            if len(chosen) < len(names):
                raise Refusal(404)
        else:
            chosen = [m for m in run.own_memories() if run.world.is_served(m, run.clock)]

        def counterparts(names):
            """Each of these memories of the run, if it is real, or else its promoted copy, if it has one."""
            not_withdrawn = [m for m in real.visible(step.by, now) if not m.is_withdrawn(now)]
            promoted = {m.promoted_from: m.name for m in not_withdrawn}
            found = [name if real.find(name) else promoted.get(name) for name in names]
            return tuple(name for name in found if name)

        for memory in chosen:
            if counterparts([memory.name]):
                continue
            copy = real.inherit(memory, now, step.by, valid_to=memory.ends(run.clock))
            copy.name, copy.promoted_from = f"{step.name}<{memory.name}", memory.name
            copy.cites = counterparts(memory.cites)
            same_text = [memory]
            while (old := run.world.find(same_text[-1].corrects)) and old.claim == memory.claim:
                same_text.append(old)
            copy.text_from = next(iter(counterparts(old.name for old in same_text)), None)
            if originals := counterparts(m.name for m in run.world.family(memory, run.clock)):
                copy.copy_of = originals[0]
                if real.find(copy.copy_of).is_withdrawn(now):
                    raise Refusal(409)
            if real.store(copy) is copy and memory.status(run.clock) == "disputed":
                copy.note(now, "disputed")
        self.real = real

    def forget(self, step):
        if step.target not in self.remaining():
            raise Refusal(404)
        return self._erase({step.target}, **step.fields)

    def forget_session(self, step):
        for world in self.worlds():
            self.forgotten.update(name for _, name, session, _ in world.messages if session == step.target)
        kept = {name for name, memory in self.all_ever_written().items() if memory.kept_from == step.target}
        return self._erase(kept, **step.fields)

    def remaining(self):
        """The names of the memories that someone can still read, in the real data or in a run."""
        return {memory.name for world in self.worlds() for memory in world.visible("admin", NEVER)}

    def _erase(self, chosen, cascade=False, earlier_versions=False):
        written = self.all_ever_written()

        def same_content(memory):
            copies = linked(memory, written.values(), "copy_of", "promoted_from")
            corrections = [m for m in written.values() if m.corrects == memory.name]
            return copies + [m for m in corrections if m.claim == memory.claim]

        def derived(memory):
            return [m for m in written.values() if memory.name in (m.corrects, *m.cites)]

        def corrected(memory):
            return [written[memory.corrects]] if memory.corrects else []

        def reach(names, *ways):
            found = [written[name] for name in names]
            for memory in found:
                found += {other for way in ways for other in way(memory) if other not in found}
            return {memory.name for memory in found}

        ways = [same_content, derived] if cascade else [same_content]
        erased = reach(chosen, *ways)
        earlier = reach(erased, same_content, corrected) - erased
        if earlier_versions:
            erased = reach(erased | earlier, *ways)
        listed = {
            "forgotten": erased,
            "descendants": reach(erased, same_content, derived) - erased,
            "earlier_versions": earlier - erased,
        }
        remaining = self.remaining()
        self.forgotten |= erased
        return {heading: names & remaining for heading, names in listed.items()}
