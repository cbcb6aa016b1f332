"""Answers a message with one message, or with a stream of events. No task is stored."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import NoReturn
from uuid import uuid4

import msgspec
from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.types import Message, SendMessageRequest
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from starlette.types import Scope

from ...schema.feed import EventBatch, Watch
from ...store.feed.subscriptions import Feed
from ..dispatch import Dispatcher, follow
from ..operations.events import watch
from ..wire.arguments import DecodeOptions, decode_incrementally
from ..wire.blanks import is_blank, without_blanks
from ..wire.encoding import encode_in_chunks
from ..wire.errors import invalid
from ..wire.incremental import run_paced
from ..wire.placeholders import text_or_placeholder
from .actions import Arguments, request_in, resolve
from .errors import a2a_error, as_a2a_error
from .tasks import TaskRequest, check_task_request, no_tasks

SCOPE, PARAMS = "scope", "params"  # Keys of a call's state: its ASGI scope, and its params as they were sent.
CONTENTS = "finagent_memory.message_contents"

_Update = types.Task | types.TaskArtifactUpdateEvent | types.TaskStatusUpdateEvent


class MessageHandler(RequestHandler):
    def __init__(self, dispatcher: Dispatcher, feed: Feed) -> None:
        self._dispatcher = dispatcher
        self._feed = feed

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Message:
        scope = _scope_of(params, context)
        with as_a2a_error():
            return await self._answer(params, scope, await run_paced(request_in(scope[CONTENTS])))

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Message | _Update]:
        scope = _scope_of(params, context)
        with as_a2a_error():
            request = await run_paced(request_in(scope[CONTENTS]))
            if request.get("action") != watch.name:
                yield await self._answer(params, scope, request)
                return
            del request["action"]
            watching = await run_paced(
                decode_incrementally(Watch, request, DecodeOptions(blank_rule=without_blanks))
            )
            async with aclosing(follow(self._feed, scope, watching)) as batches:
                async for update in _as_task(batches, params.message.context_id or str(uuid4())):
                    yield update

    async def _answer(self, params: SendMessageRequest, scope: Scope, request: Arguments) -> Message:
        operation, arguments = await run_paced(resolve(request, self._dispatcher.for_agents))
        key = arguments.pop("idempotency_key", None)
        reply = await self._dispatcher.call(operation, scope, arguments, protocol="a2a", idempotency_key=key)
        return Message(
            message_id=str(uuid4()),
            context_id=params.message.context_id or str(uuid4()),
            role=types.Role.ROLE_AGENT,
            parts=[_json_part(await text_or_placeholder(scope, await encode_in_chunks(reply)))],
        )

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        with as_a2a_error():
            return no_tasks(params, context.state[PARAMS])

    async def on_get_task(self, params: TaskRequest, context: ServerCallContext) -> NoReturn:
        with as_a2a_error():
            check_task_request(params)
        raise errors.TaskNotFoundError

    on_cancel_task = on_get_task

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Message]:
        yield await self.on_get_task(params, context)

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError

    async def _no_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _no_push
    on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = _no_push
    on_delete_task_push_notification_config = _no_push


def _scope_of(params: SendMessageRequest, context: ServerCallContext) -> Scope:
    validate_proto_required_fields(params)
    if params.message.task_id:
        raise errors.TaskNotFoundError
    scope: Scope = context.state[SCOPE]
    has_file = any(part.WhichOneof("content") in ("raw", "url") for part in params.message.parts)
    if has_file and all(map(is_blank, scope[CONTENTS])):
        refusal = invalid("parts", "must hold text, or a JSON object with an action: files are not read")
        raise a2a_error(refusal, errors.ContentTypeNotSupportedError)
    return scope


def _json_part(text: str) -> types.Part:
    # Text, because a data part would turn every number into a double.
    return types.Part(text=text, media_type="application/json")


async def _as_task(batches: AsyncIterator[EventBatch], context_id: str) -> AsyncGenerator[_Update]:
    """Stream events as updates of one task, because a client stops reading after a plain message."""
    task_id, working = str(uuid4()), types.TaskStatus(state=types.TaskState.TASK_STATE_WORKING)
    position = {"resume_after": (await anext(batches)).resume_after}
    yield types.Task(id=task_id, context_id=context_id, status=working, metadata=position)
    async for batch in batches:
        for event in batch.events:
            position = {"resume_after": event.id}
            part = _json_part(msgspec.json.encode(event).decode())
            # One id, so that each replaces the last in a client that collects a task's artifacts.
            artifact = types.Artifact(artifact_id="event", parts=[part])
            yield types.TaskArtifactUpdateEvent(
                task_id=task_id, context_id=context_id, artifact=artifact, last_chunk=True, metadata=position
            )
        if not batch.events:
            position = {"resume_after": batch.resume_after}
            yield types.TaskStatusUpdateEvent(
                task_id=task_id, context_id=context_id, status=working, metadata=position
            )
