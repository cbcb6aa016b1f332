"""The interleavings that the seeded histories must reach.

Each is a function of the model, as it is before a step, and of that step. It counts only if the model
then accepts the step, or refuses it with the status that the situation names.
"""

from itertools import islice
from random import Random

from tests.store.model.histories import random_history
from tests.store.model.memory import NEVER, POOLS, SERVED, claim

LENGTH = 30
TRIES = 3000
SITUATIONS = {}


def situation(*verbs, after=(), refused_with=None):
    """`after` names the kinds of step that lead up to it. Histories take those, and `verbs`, more often."""

    def register(applies):
        SITUATIONS[applies.__name__] = verbs, after, applies, refused_with
        return applies

    return register


def history_reaching(name, seed):
    """The first random history that reaches the situation. Only the model is asked, which is quick."""
    verbs, after, applies, refused_with = SITUATIONS[name]
    random = Random(f"{name} {seed}")
    for _ in range(TRIES):
        steps, is_reached = [], False
        for model, step in islice(random_history(random, (*verbs, *after)), LENGTH):
            world, at = model.world(step.run), model.time(step)
            is_candidate = step.verb in verbs and applies(model, step, world, world.find(step.target), at)
            answer = model.take(step)
            is_reached |= bool(is_candidate) and (answer if isinstance(answer, int) else None) == refused_with
            steps.append(step)
        if is_reached:
            return steps
    raise AssertionError(f"None of {TRIES} random histories reached {name}.")


@situation("correct")
def an_old_vintage_is_corrected(model, step, world, memory, at):
    if not memory or memory.status(at) != "active" or "text" not in step.fields:
        return False
    served = [m for m in world.versions(memory) if m in world.visible("admin", at) and world.is_served(m, at)]
    return claim(step.fields["text"]) != memory.claim and any(
        m is not memory and m.valid_from == memory.valid_from <= at and not m.is_protected(at) for m in served
    )


@situation("store", refused_with=409)
def a_withdrawn_text_returns_in_other_markup(model, step, world, memory, at):
    text = step.fields["text"]
    return all(other.text != text for other in world.memories.values())


@situation("correct", "retract")
def an_agent_changes_a_reviewers_correction(model, step, world, memory, at):
    is_reviewers = memory and memory.is_persons_correction and memory.status(at) == "active"
    return is_reviewers and step.by in POOLS and not step.run


@situation("correct", refused_with=422)
def a_correction_changes_nothing(model, step, world, memory, at):
    return memory and memory.status(at) in ("disputed", "pending")


@situation("correct")
def an_author_corrects_a_disputed_memory_and_keeps_its_text(model, step, world, memory, at):
    is_disputed = memory and memory.status(at) == "disputed" and not memory.is_protected(at)
    return is_disputed and step.by == memory.author and "source" in step.fields


@situation("reject")
def a_waiting_share_is_rejected(model, step, world, memory, at):
    return memory and not memory.corrects and world.is_waiting_share(memory, at)


@situation("verify")
def a_waiting_correction_of_a_shared_memory_is_verified(model, step, world, memory, at):
    return memory and world.awaited_by(memory, at) and len(world.copies(memory, at)) > 1


@situation("verify", after=("store",))
def one_of_two_waiting_rivals_is_verified(model, step, world, memory, at):
    return memory and memory.status(at) == "pending" and world.waiting_rivals(memory, at)


@situation("settle", after=("store", "correct"))
def a_corrected_decision_is_settled_again(model, step, world, memory, at):
    old = memory and world.find(memory.corrects)
    return old and old.outcomes and any(map(world.find, old.cites))


@situation("promote", after=("start_run", "share"))
def a_run_that_shared_or_corrected_a_real_memory_is_promoted(model, step, world, memory, at):
    run = model.runs[step.target]
    return not step.fields and any(
        {m.copy_of, m.corrects} & run.pinned and run.world.is_served(m, run.clock) for m in run.own_memories()
    )


@situation("forget")
def a_correction_is_forgotten_with_its_earlier_versions(model, step, world, memory, at):
    old = memory and world.find(memory.corrects)
    return old and old.claim != memory.claim and step.fields.get("earlier_versions")


@situation("forget_session", after=("say", "start_run", "keep", "promote", "delete_run"))
def a_kept_message_is_promoted_and_forgotten_after_its_run_was_deleted(model, step, world, memory, at):
    remaining = model.remaining()
    return any(
        m.kept_from == step.target and m.status(at) in SERVED
        for m in world.visible("admin", NEVER)
        if m.promoted_from and m.promoted_from not in remaining
    )
