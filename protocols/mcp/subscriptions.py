"""subscriptions/listen. Notifications come from the caller's own feed, so they reveal nothing hidden."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp.shared import subscriptions as sdk

from ...schema.feed import EventBatch, FeedEvent, Watch
from ...store.feed.subscriptions import Feed
from ..dispatch import follow
from ..wire.arguments import decode
from ..wire.errors import invalid
from .context import Context, scope_of
from .resources import protocol_error, resolve_uri

_MAX_EVENT_URIS = 16
_CHANGES_TO_THE_LIST = [
    f"memory.{change}"
    for change in ("stored", "held", "verified", "disputed", "corrected", "retracted", "rejected", "expired")
]


@dataclass(frozen=True)
class _Subscription:
    """The arguments of one feed, and what each of its events changes."""

    arguments: dict[str, Any]
    changes: Callable[[FeedEvent], Iterable[sdk.ServerEvent]]


async def listen(
    feed: Feed, context: Context, params: types.SubscriptionsListenRequestParams
) -> types.SubscriptionsListenResult:
    meta: dict[str, Any] = {sdk.SUBSCRIPTION_ID_META_KEY: context.request_id}
    # A key's tools never change, and there are no prompts.
    supported = types.SubscriptionFilter(
        resources_list_changed=params.notifications.resources_list_changed or None,
        resource_subscriptions=params.notifications.resource_subscriptions or None,
    )
    try:
        await _serve(feed, context, supported, meta)
    except Exception as error:
        raise protocol_error(error) from None
    return types.SubscriptionsListenResult(_meta=meta)


async def _serve(
    feed: Feed, context: Context, supported: types.SubscriptionFilter, meta: dict[str, Any]
) -> None:
    async def notify(notification: types.ServerNotification) -> None:
        await context.session.send_notification(notification, related_request_id=context.request_id)

    async def relay(subscription: _Subscription, batches: AsyncIterator[EventBatch]) -> None:
        async for batch in batches:
            changes = (change for event in batch.events for change in subscription.changes(event))
            for change in dict.fromkeys(changes):
                await notify(sdk.event_to_notification(change, meta))

    async with AsyncExitStack() as stack:
        feeds: list[tuple[_Subscription, AsyncIterator[EventBatch]]] = []
        for subscription in _subscriptions(supported):
            batches = follow(feed, scope_of(context), decode(Watch, subscription.arguments))
            await anext(await stack.enter_async_context(aclosing(batches)))
            feeds.append((subscription, batches))
        # Acknowledge only once every feed is open, so that the client misses no later event.
        accepted = types.SubscriptionsAcknowledgedNotificationParams(notifications=supported, _meta=meta)
        await notify(types.SubscriptionsAcknowledgedNotification(params=accepted))
        try:
            async with asyncio.TaskGroup() as relays:
                for subscription, batches in feeds:
                    relays.create_task(relay(subscription, batches))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


def _subscriptions(wanted: types.SubscriptionFilter) -> list[_Subscription]:
    subscriptions: list[_Subscription] = []
    # By `memory_id` or `fact_key`, then by its value.
    named: dict[str, dict[object, list[sdk.ServerEvent]]] = {}
    for uri in dict.fromkeys(wanted.resource_subscriptions or ()):
        operation, arguments = resolve_uri(uri)
        if operation == "watch":
            subscriptions.append(_any_event(arguments, sdk.ResourceUpdated(uri)))
        else:
            ((field, value),) = arguments.items()
            named.setdefault(field, {}).setdefault(value, []).append(sdk.ResourceUpdated(uri))
    if len(subscriptions) > _MAX_EVENT_URIS:
        raise invalid("resourceSubscriptions", f"must have at most {_MAX_EVENT_URIS} URIs of events")
    subscriptions += (_by_field(field, changes) for field, changes in named.items())
    if wanted.resources_list_changed:
        subscriptions.append(_any_event({"type": _CHANGES_TO_THE_LIST}, sdk.ResourcesListChanged()))
    return subscriptions


def _any_event(arguments: dict[str, Any], change: sdk.ServerEvent) -> _Subscription:
    return _Subscription(arguments, lambda event: [change])


def _by_field(field: str, changes: dict[object, list[sdk.ServerEvent]]) -> _Subscription:
    return _Subscription({field: list(changes)}, lambda event: changes[getattr(event, field)])
