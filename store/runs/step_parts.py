"""Each agent's part of a step: as whom it is done, and the checks that need no data."""

from dataclasses import dataclass, replace

from msgspec import structs

from ...schema import limits
from ...schema.basis import Read
from ...schema.errors import Forbidden, InvalidInput, errors_within
from ...schema.memories import NewMemory
from ...schema.search import GetContext
from ...schema.steps import AgentPart, StepOutcome, TakeStep
from .. import times
from ..caller import Caller
from ..engine.resources import Resources
from ..format.events import Content, Result
from ..pacing import paced
from ..storing.candidates import content_of
from .isolation import check_filters

_FIXED_BASIS = [name for name in Read.__struct_fields__ if name != "valid_at"]


@dataclass(frozen=True, slots=True)
class Part:
    place: str  # Where it is in the request, for errors.
    agent: Caller
    decisions: list[tuple[NewMemory, Content]]
    outcomes: list[tuple[StepOutcome, Result]]
    context: GetContext | None


async def parts_of(resources: Resources, caller: Caller, request: TakeStep) -> list[Part]:
    _check_totals(request.agents)
    parts: list[Part] = []
    async for number, stated in paced(enumerate(request.agents)):
        place = f"agents[{number}]"
        with errors_within(place):
            part = Part(place, _agent_of(caller, request.run_id, stated), [], [], stated.context)
        async for index, memory in paced(enumerate(stated.decisions)):
            with errors_within(f"{place}.decisions[{index}]"):
                decision = structs.replace(memory, kind=memory.kind or "decision")
                part.decisions.append((decision, content_of(part.agent, decision)))
        async for index, outcome in paced(enumerate(stated.outcomes)):
            with errors_within(f"{place}.outcomes[{index}]"):
                part.outcomes.append((outcome, _result_of(outcome, len(stated.decisions))))
        if stated.context:
            with errors_within(f"{place}.context"):
                _check_context(resources, stated.context)
        parts.append(part)
    return parts


def _check_totals(agents: list[AgentPart]) -> None:
    totals = (
        ("decisions", sum(len(part.decisions) for part in agents), limits.BATCH_SIZE),
        ("outcomes", sum(len(part.outcomes) for part in agents), limits.BATCH_SIZE),
        (
            "max_tokens",
            sum(part.context.max_tokens for part in agents if part.context),
            limits.CONTEXT_TOKENS,
        ),
    )
    for name, total, limit in totals:
        if total > limit:
            raise InvalidInput(
                f"The agents' {name} must add up to at most {limit:,}, not {total:,}.", field="agents"
            )


def _agent_of(caller: Caller, run_id: str, part: AgentPart) -> Caller:
    """Whoever may step a run may also make any key of it, so acting as such a key widens nothing.

    The key's id stays the caller's: it is checked at the commit, and the ledger names the key that was used.
    """
    agent = replace(
        caller,
        pool_id=part.pool_id or caller.pool_id,
        agent_id=part.agent_id or caller.agent_id,
        role=part.role or (caller.role if caller.run_id else "agent"),
        run_id=caller.run_id or run_id,
    )
    if caller.run_id and agent != caller:
        raise Forbidden("A run's key takes a step only as itself. Leave out pool_id, agent_id and role.")
    return agent


def _result_of(outcome: StepOutcome, decisions: int) -> Result:
    if (outcome.decision is None) == (outcome.memory_id is None):
        raise InvalidInput("Give either decision or memory_id.")
    if outcome.decision is not None and outcome.decision >= decisions:
        raise InvalidInput(
            f"decision counts from 0, and this agent has {decisions:,} in the step.", field="decision"
        )
    return Result(outcome.value, outcome.horizon, outcome.metrics, outcome.lesson)


def _check_context(resources: Resources, request: GetContext) -> None:
    """It is read after the commit, so find now every refusal that needs no data."""
    for name in _FIXED_BASIS:
        if getattr(request, name) is not None:
            raise InvalidInput(f"A step's context is read at the new clock. Leave {name} out.", field=name)
    if request.rerank:
        resources.require_reranker()
    times.parse_optional(request.valid_at, "valid_at", resources.timezone)
    check_filters(request, resources.timezone)
