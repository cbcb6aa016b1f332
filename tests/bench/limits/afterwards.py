"""All that the cases stored must read back, verify, back up, restore and be forgotten."""

import hashlib
from functools import partial
from typing import get_args

from msgspec import Raw, json

from finagent_memory.schema import limits
from finagent_memory.schema.fields import Status, Validity
from tests.bench.client import CallFailed
from tests.bench.limits.requests import encode, members
from tests.bench.limits.tenant import OWNER, SESSION, Identified
from tests.bench.timing import timed

_STEP_SECONDS = 1_800
_EVERY_STATE = {"status": get_args(Status), "validity": get_args(Validity)}


class WrongAnswer(Exception):
    pass


def steps(bench, service, monitor, tenants):
    """Each as its name, and a function that fills in a `CaseResult`."""
    backup = bench.new_folder() / "backup.zip"

    def measure(work, result):
        with monitor.watching(result, _STEP_SECONDS):
            result.milliseconds = timed(work)

    def report_peak(name, finished):
        bench.figure(f"the {name} command's peak memory", finished.peak_bytes / 1e6, "MB", at_most=1_000)

    def restore():
        restored = bench.own_service()
        report_peak("restore", restored.restore(backup))
        with restored:
            _for_each(tenants, partial(_compare, restored, heads))

    heads = {}
    work = {
        "read everything back": lambda: _for_each(tenants, _read_back),
        "verify every ledger": lambda: _for_each(tenants, lambda each: heads.update({each: _verify(each)})),
        "back up": lambda: report_peak("backup", service.command("backup", backup)),
        "restore into an empty store, start it and verify it": restore,
        "forget everything": lambda: _for_each(tenants, _forget),
        "verify every ledger again": lambda: _for_each(tenants, _verify),
    }
    return [(f"afterwards: {name}", partial(measure, each)) for name, each in work.items()]


def _for_each(tenants, check):
    """One tenant's fault does not spare the others their turn."""
    faults = []
    for tenant in tenants:
        try:
            check(tenant)
        except (CallFailed, WrongAnswer) as fault:
            faults.append(fault)
    if faults:
        raise WrongAnswer(f"In {len(faults)} of {len(tenants)} tenants. The first: {faults[0]}")


def _items(tenant, operation, field, **arguments):
    """The items of every page, as JSON."""
    cursor = None
    while True:
        page = members(tenant.call(operation, **arguments, limit=limits.PAGE_SIZE, cursor=cursor))
        yield from json.decode(page[field], type=list[Raw])
        if not (cursor := json.decode(page["next_cursor"])):
            return


def _memory_ids(tenant):
    items = _items(tenant, "list_memories", "memories", **_EVERY_STATE)
    return [json.decode(item, type=Identified).memory_id for item in items]


def _files(tenant):
    return [json.decode(item) for item in _items(tenant, "list_files", "files")]


def _count(tenant, operation, field, **arguments):
    return sum(1 for _ in _items(tenant, operation, field, **arguments))


def _has_session(tenant):
    """Reads it whole."""
    reply = encode("get_session", SESSION).send(tenant.client("get_session"))
    if reply.status == 404:
        return False
    tenant.accept("get_session", reply)
    return True


def _read_back(tenant):
    listed = _memory_ids(tenant)
    if missing := set(tenant.memory_ids) - set(listed):
        raise WrongAnswer(f"{len(missing):,} acknowledged memories are on no page.")
    if len(listed) != len(set(listed)):
        raise WrongAnswer("A memory is on two pages.")
    for file in _files(tenant):
        for version in tenant.ask("list_file_versions", path=file["path"])["versions"]:
            content = tenant.call("get_file", path=file["path"], version=version["version"])
            if hashlib.sha256(content).hexdigest() != version["sha256"]:
                raise WrongAnswer(f"{file['path']} does not match its checksum.")
    for document in map(json.decode, _items(tenant, "list_documents", "documents", **_EVERY_STATE)):
        whole = {"document_id": document["document_id"], "status": get_args(Status)}
        if _count(tenant, "read_document", "passages", **whole) != document["passages"]:
            raise WrongAnswer(f"{document['title']} does not read back whole.")
    _count(tenant, "list_instruments", "instruments")
    _has_session(tenant)
    _count(tenant, "list_traces", "traces")
    _count(tenant, "list_receipts", "receipts")
    _count(tenant, "list_tombstones", "tombstones")
    for ledger in ("memories", "entries"):
        _count(tenant, "list_events", "events", ledger=ledger)


def _verify(tenant, client=None):
    """Gives the head of the ledger, and the number of events in all of the tenant's ledgers."""
    verification = tenant.ask("verify_ledger", client=client)
    if not verification["ok"]:
        raise WrongAnswer(f"The ledger does not verify: {verification['first_bad']}")
    return verification["hash"], verification["events_checked"]


def _compare(restored, heads, tenant):
    if _verify(tenant, restored.client(tenant.admin_secret)) != heads.get(tenant):
        raise WrongAnswer("The restored ledgers are not those that verified before the backup.")


def _forget(tenant):
    for run in tenant.ask("list_runs")["runs"]:
        tenant.call("delete_run", run_id=run["run_id"])
    for file in _files(tenant):
        tenant.call("forget_file", **OWNER, path=file["path"])
    if _has_session(tenant):
        tenant.call("forget_session", **OWNER, **SESSION)
    tenant.call("forget_traces", **OWNER)
    tenant.call("forget_memories", pool_id=OWNER["pool_id"], cascade=True)
    if (
        _memory_ids(tenant)
        or _files(tenant)
        or _has_session(tenant)
        or _count(tenant, "list_traces", "traces")
    ):
        raise WrongAnswer("Something is still served after all was forgotten.")
