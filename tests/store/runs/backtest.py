"""A run with its owner and a key for one agent."""

from tests.desk import Actor


class Backtest:
    def __init__(self, desk, run, owner):
        self.desk, self.run_id, self.owner = desk, run["run_id"], owner

    @classmethod
    async def start(cls, desk, clock="2020-01-01", owner=None, **fields):
        owner = owner or desk.coordinator
        backtest = cls(desk, await owner.call("create_run", name="test", clock=clock, **fields), owner)
        backtest.alpha = await backtest.key("alpha", "alpha")
        return backtest

    async def key(self, pool_id, agent_id, role="agent"):
        key = await self.owner.call(
            "create_key", pool_id=pool_id, agent_id=agent_id, role=role, run_id=self.run_id
        )
        return Actor(self.desk.server, key["secret"], key["key_id"], pool_id, agent_id, self.desk.protocol)

    async def call(self, name, **arguments):
        return await self.owner.call(name, run_id=self.run_id, **arguments)

    async def advance(self, to):
        return await self.call("move_clock", to=to)
