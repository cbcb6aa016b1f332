"""subscriptions/listen. Notifications come from the caller's own feed, so they tell only of what it reads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from typing import Any

from mcp.shared.subscriptions import (
    SUBSCRIPTION_ID_META_KEY,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    event_to_notification,
)
from mcp_types import (
    ServerNotification,
    SubscriptionFilter,
    SubscriptionsAcknowledgedNotification,
    SubscriptionsAcknowledgedNotificationParams,
    SubscriptionsListenRequestParams,
    SubscriptionsListenResult,
)

from ...schema.feed import EventBatch, FeedEvent, Watch
from ...store.feed.subscriptions import Feed
from ..rest.events import follow
from ..wire.arguments import decode
from ..wire.json import invalid
from . import uris
from .context import Context, scope_of
from .resources import protocol_error

_EVENT_URIS = 16
_CHANGES_TO_THE_LIST = [
    f"memory.{change}"
    for change in ("stored", "held", "verified", "disputed", "corrected", "retracted", "rejected", "expired")
]


@dataclass(frozen=True)
class _Interest:
    """The arguments of one feed, and what each of its events changes."""

    arguments: dict[str, Any]
    changes: Callable[[FeedEvent], Iterable[ServerEvent]]


class Subscriptions:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def listen(
        self, context: Context, params: SubscriptionsListenRequestParams
    ) -> SubscriptionsListenResult:
        meta: dict[str, Any] = {SUBSCRIPTION_ID_META_KEY: context.request_id}
        # A key's tools never change, and there are no prompts.
        honoured = SubscriptionFilter(
            resources_list_changed=params.notifications.resources_list_changed or None,
            resource_subscriptions=params.notifications.resource_subscriptions or None,
        )
        try:
            await self._serve(context, honoured, meta)
        except Exception as error:
            raise protocol_error(error) from None
        return SubscriptionsListenResult(_meta=meta)

    async def _serve(self, context: Context, honoured: SubscriptionFilter, meta: dict[str, Any]) -> None:
        async def notify(notification: ServerNotification) -> None:
            await context.session.send_notification(notification, related_request_id=context.request_id)

        async def relay(interest: _Interest, batches: AsyncIterator[EventBatch]) -> None:
            async for batch in batches:
                changes = (change for event in batch.events for change in interest.changes(event))
                for change in dict.fromkeys(changes):
                    await notify(event_to_notification(change, meta))

        async with AsyncExitStack() as stack:
            feeds: list[tuple[_Interest, AsyncIterator[EventBatch]]] = []
            for interest in _interests(honoured):
                batches = follow(self._feed, scope_of(context), decode(Watch, interest.arguments))
                await anext(await stack.enter_async_context(aclosing(batches)))
                feeds.append((interest, batches))
            # Only now, so that nothing is missed which happens after the client has heard it.
            accepted = SubscriptionsAcknowledgedNotificationParams(notifications=honoured, _meta=meta)
            await notify(SubscriptionsAcknowledgedNotification(params=accepted))
            try:
                async with asyncio.TaskGroup() as relays:
                    for interest, batches in feeds:
                        relays.create_task(relay(interest, batches))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None


def _interests(wanted: SubscriptionFilter) -> list[_Interest]:
    interests: list[_Interest] = []
    named: dict[str, dict[object, list[ServerEvent]]] = {}  # by `memory_id` or `fact_key`, then by its value
    for uri in dict.fromkeys(wanted.resource_subscriptions or ()):
        operation, arguments = uris.reading(uri)
        if operation == "watch":
            interests.append(_any_event(arguments, ResourceUpdated(uri)))
        else:
            ((field, value),) = arguments.items()
            named.setdefault(field, {}).setdefault(value, []).append(ResourceUpdated(uri))
    if len(interests) > _EVENT_URIS:
        raise invalid("resourceSubscriptions", f"must have at most {_EVENT_URIS} URIs of events")
    interests += (_by_field(field, changes) for field, changes in named.items())
    if wanted.resources_list_changed:
        interests.append(_any_event({"type": _CHANGES_TO_THE_LIST}, ResourcesListChanged()))
    return interests


def _any_event(arguments: dict[str, Any], change: ServerEvent) -> _Interest:
    return _Interest(arguments, lambda event: [change])


def _by_field(field: str, changes: dict[object, list[ServerEvent]]) -> _Interest:
    return _Interest({field: list(changes)}, lambda event: changes[getattr(event, field)])
