"""Correcting, judging, tracing and forgetting memories."""

from ...schema import trust
from ...schema.fields import Request
from ...schema.memories import GetDerived, Memories, Memory, StoredMemory
from ...store.admin.policies import PolicyReader, PolicyWriter
from ...store.caller import Permission
from ...store.forgetting.writer import ForgetWriter
from ...store.reader import Reader
from ...store.writer import Writer
from ..operation import operation


@operation(post="/v1/memories/{memory_id}/correct", needs=Permission.AMEND, toolset="core", creates=True)
async def correct_memory(request: trust.Correct, writer: Writer) -> StoredMemory:
    """Replace a memory of yours that was wrong, and every copy. The wrong text cannot be stored again.

    For a fact that was right and has since changed, store a new version under its `fact_key` instead.
    """
    return await writer.correct(request)


@operation(post="/v1/memories/{memory_id}/retract", needs=Permission.AMEND, toolset="core")
async def retract_memory(request: trust.Withdraw, writer: Writer) -> Memory:
    """Withdraw a memory of yours that was wrong, and every copy. Its text cannot be stored again.

    If a person has verified it, it becomes `disputed` for a reviewer to decide.
    """
    return await writer.retract(request)


@operation(post="/v1/memories/{memory_id}/expire", needs=Permission.AMEND, toolset="core")
async def expire_memory(request: trust.Change, writer: Writer) -> Memory:
    """Stop serving a memory of yours that no longer matters: the ordinary delete. It may be stored again."""
    return await writer.expire(request)


@operation(post="/v1/memories/expire", needs=Permission.AMEND, for_agents=True)
async def expire_memories(request: trust.ExpireMatching, writer: Writer) -> trust.Expired:
    """Expire every memory of yours that matches a filter. At least one filter is required."""
    return await writer.expire_matching(request, request.reason)


@operation(post="/v1/memories/{memory_id}/dispute", needs=Permission.AMEND, toolset="core")
async def dispute_memory(request: trust.ReasonedChange, writer: Writer) -> Memory:
    """Flag anyone's memory as doubtful, for a person to review. All its readers see your reason."""
    return await writer.dispute(request)


@operation(post="/v1/memories/{memory_id}/share", needs=Permission.WRITE, toolset="core", creates=True)
async def share_memory(request: trust.ShareMemory, writer: Writer) -> StoredMemory:
    """Copy a memory of yours to your pool or the whole tenant. Later corrections apply to the copy too."""
    return await writer.share(request)


@operation(post="/v1/memories/{memory_id}/verify", needs=Permission.JUDGE)
async def verify_memory(request: trust.VerifyMemory, writer: Writer) -> Memory:
    """Confirm somebody else's memory. A pending one is served from now on."""
    return await writer.verify(request)


@operation(post="/v1/memories/{memory_id}/reject", needs=Permission.JUDGE)
async def reject_memory(request: trust.RejectMemory, writer: Writer) -> Memory:
    """Reject somebody else's memory, and every copy. Its text cannot be stored again."""
    return await writer.reject(request)


@operation(get="/v1/memories/{memory_id}/history", needs=Permission.READ, for_agents=True)
async def get_history(request: trust.GetHistory, reader: Reader) -> trust.History:
    """Tell what happened to a memory: who did what, when and why."""
    return await reader.history(request.memory_id, cursor=request.cursor)


@operation(
    get="/v1/memories/{memory_id}/derived",
    needs=Permission.READ,
    for_agents=True,
    raw_json=True,
    large_replies=True,
)
async def get_derived(request: GetDerived, reader: Reader) -> Memories:
    """List all that descends from a memory: what cites it, its copies and its corrections, and so on."""
    return await reader.derived(request.memory_id, cursor=request.cursor)


@operation(get="/v1/tombstones", needs=Permission.READ, for_agents=True)
async def list_tombstones(request: trust.ListTombstones, reader: Reader) -> trust.TombstonePage:
    """List the tombstones in the spaces that you read, newest first."""
    return await reader.tombstones(request)


@operation(post="/v1/tombstones/{tombstone_id}/lift", needs=Permission.AMEND, for_agents=True)
async def lift_tombstone(request: trust.LiftTombstone, writer: Writer) -> trust.Tombstone:
    """Allow a withdrawn text to be stored again. For whoever left the tombstone, and for reviewers."""
    return await writer.lift(request)


@operation(post="/v1/memories/{memory_id}/forget", needs=Permission.ADMINISTER)
async def forget_memory(request: trust.Forget, writer: ForgetWriter) -> trust.Forgotten:
    """Erase a memory and its copies, at all times and for good. Try `dry_run` first."""
    return await writer.forget(request)


@operation(post="/v1/memories/forget", needs=Permission.ADMINISTER)
async def forget_memories(request: trust.ForgetMatching, writer: ForgetWriter) -> trust.Forgotten:
    """Erase every memory that matches a filter. At least one filter is required."""
    return await writer.forget_matching(request)


@operation(get="/v1/policies", needs=Permission.AUDIT)
async def list_policies(request: Request, reader: PolicyReader) -> trust.Policies:
    """List the review policies. A space that is not listed holds only changes to verified memories."""
    return reader.policies()


@operation(put="/v1/policies", needs=Permission.ADMINISTER)
async def set_policy(request: trust.SetPolicy, writer: PolicyWriter) -> trust.Policy:
    """Set what waits for review in one space, from now on."""
    return await writer.set_policy(request)
