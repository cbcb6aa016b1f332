"""A real tenant that takes the same steps as the model."""

from datetime import UTC, datetime, timedelta

from tests.desk import Refused
from tests.store.model.memory import NEVER, POOLS, PRESENT, SOON

_ARGUMENTS = {"fact": "fact_key", "cites": "derived_from", "memories": "memory_ids"}


def past_day(day):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=day)


class Subject:
    def __init__(self, desk):
        self.desk = desk
        self.actors = {(name, None): getattr(desk, name) for name in ("admin", "reviewer", "coordinator")}
        self.ids = {}  # Of memories, messages and runs, by their names in the model.
        self.moments = {SOON: datetime.now(UTC) + timedelta(minutes=30)}

    async def actor(self, name, run=None):
        if (name, run) not in self.actors:
            role = "agent" if run else "ingester"
            self.actors[name, run] = await self.desk.key(POOLS[name], name, role, self.ids.get(run))
        return self.actors[name, run]

    def time(self, at):
        return (past_day(at) if at < PRESENT else self.moments[at]).isoformat()

    def model_time(self, text):
        if text is None:
            return NEVER
        moment = datetime.fromisoformat(text)
        if (day := (moment - past_day(0)).days) < PRESENT:
            return day
        return min(at for at, end in self.moments.items() if moment <= end)

    def name(self, an_id):
        return next((name for name, known in self.ids.items() if known == an_id), an_id)

    async def take(self, step):
        """The status of the refusal, or else the reply."""
        try:
            return await self._take(step)
        except Refused as refused:
            return refused.status
        finally:
            self.moments[PRESENT + step.number] = datetime.now(UTC)

    async def _take(self, step):
        call, target = (await self.actor(step.by, step.run)).call, self.ids.get(step.target)
        arguments = self._arguments(step)
        match step.verb:
            case "store":
                return await call("create_memory", **arguments)
            case "settle":
                return await call("record_outcome", memory_id=target, **arguments)
            case "say":
                reply = await call("add_message", session_id="chat", role="user", content=arguments["text"])
                self.ids[step.name] = reply["entry_id"]
            case "keep":
                return await call("keep_from_session", session_id="chat", entry_id=target, **arguments)
            case "forget_session":
                whose = {"pool_id": POOLS[step.target], "agent_id": step.target}
                return await call("forget_session", session_id="chat", **whose, **arguments)
            case "start_run" | "fork_run":
                reply = await call("create_run", name="backtest", fork_from=target, **arguments)
                self.ids[step.name] = reply["run_id"]
            case "move_clock" | "delete_run":
                return await call(step.verb, run_id=target, **arguments)
            case "promote":
                return await call("promote_run", run_id=target, **arguments)
            case _:
                return await call(f"{step.verb}_memory", memory_id=target, reason="Because", **arguments)
        return reply

    def _arguments(self, step):
        arguments = {} if step.day is None else {"known_at": self.time(step.day)}
        for name, value in step.fields.items():
            if name in ("valid_from", "valid_to", "clock", "to"):
                value = None if value == NEVER else self.time(value)
            elif name in ("cites", "memories"):
                value = [self.ids[other] for other in value]
            arguments[_ARGUMENTS.get(name, name)] = value
        return arguments
