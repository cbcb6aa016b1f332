"""Sending one case at its sizes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

from tests.bench.client import CallFailed
from tests.bench.limits.case import names_limit
from tests.bench.limits.requests import encode
from tests.bench.limits.tenant import Tenant

_WARM_UP, _TENTH, _WHOLE = 0.001, 0.1, 1


class Runner:
    """Each size of a case has a tenant of its own, so that none finds what another has stored."""

    def __init__(self, service, monitor, scale):
        self._service, self._monitor, self._scale = service, monitor, scale
        self._filled = {}
        self.tenants = []

    def measurer(self, case):
        return partial(self._measure, case)

    def _measure(self, case, result):
        watching = partial(self._monitor.watching, result)
        if case.exceeds:
            tenant = self._tenant(case, _WHOLE)
            requests = [encode(case.operation, each, case.over) for each in _arguments(case, tenant)]
            self._refuse(case, tenant, requests, case.exceeds, result)
            return
        self._send(case, _WARM_UP)
        tenth, _, _ = self._send(case, _TENTH, watching)
        result.milliseconds, tenant, arguments = self._send(case, _WHOLE, watching)
        result.tenth_percent = 100 * tenth / result.milliseconds
        if case.beyond:
            request, limit = case.request_beyond(arguments[0])
            self._refuse(case, tenant, [request], limit, result)

    def _send(self, case, share, watching=nullcontext):
        """Gives the milliseconds that the requests took, their tenant and their arguments."""
        self._filled[case, share] = None
        tenant = self._tenant(case, share)
        arguments = _arguments(case, tenant)
        requests = [encode(case.operation, each, case.over) for each in arguments]
        with watching():
            milliseconds, replies = _exchange(case, tenant, requests)
        for reply in replies:
            tenant.accept(case.operation, reply)
        self._filled[case, share] = tenant
        return milliseconds, tenant, arguments

    def _refuse(self, case, tenant, requests, limit, result):
        with self._monitor.watching(result):
            result.refusal_milliseconds, replies = _exchange(case, tenant, requests)
        for refusal in (reply.refusal for reply in replies):
            if refusal is None:
                raise CallFailed(f"A request beyond the limit of {limit:,} was accepted.")
            result.names_limit = names_limit(refusal, limit)
            if not result.names_limit:
                raise CallFailed(f"The refusal does not name the limit of {limit:,}: {refusal}")

    def _tenant(self, case, share):
        if case.after is None:
            self.tenants.append(Tenant(self._service, share * self._scale))
            return self.tenants[-1]
        if (case.after, share) not in self._filled:  # it was not among the cases chosen
            self._send(case.after, share)
        if (tenant := self._filled[case.after, share]) is None:
            raise CallFailed(f"It needs the data of a case that failed: {case.after.name}.")
        return tenant


def _arguments(case, tenant):
    arguments = case.arguments(tenant)
    return arguments if isinstance(arguments, list) else [arguments]


def _exchange(case, tenant, requests):
    client = tenant.client(case.operation)
    with ThreadPoolExecutor(len(requests) if case.at_once else 1) as threads:
        began = time.perf_counter()
        replies = list(threads.map(lambda request: request.send(client), requests))
        return (time.perf_counter() - began) * 1000, replies
