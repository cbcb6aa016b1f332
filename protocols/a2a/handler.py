"""Each message is answered by one message. No task is kept, so there is none to leak or to pile up."""

from collections.abc import AsyncGenerator
from typing import NoReturn
from uuid import uuid4

import msgspec
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.types import ListTasksResponse, Message, Part, Role, SendMessageRequest
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields

from ..dispatch import Dispatcher, caller_of
from ..failures import problem_of
from .actions import request_in, resolve

SCOPE = "scope"
CONTENTS = "finagent_memory.message_contents"


class MessageHandler(RequestHandler):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Message:
        validate_proto_required_fields(params)
        if params.message.task_id:
            raise errors.TaskNotFoundError
        scope = context.state[SCOPE]
        try:
            operation, arguments = resolve(request_in(scope[CONTENTS]), self._dispatcher.for_agents)
            key = arguments.pop("idempotency_key", None)
            reply = await self._dispatcher.call(
                operation, caller_of(scope), arguments, protocol="a2a", idempotency_key=key
            )
            text = msgspec.json.encode(reply).decode()
        except Exception as error:
            problem = problem_of(error)
            retryable = problem.status >= 500 or problem.status == 429
            kind = errors.InternalError if retryable else errors.InvalidParamsError
            raise kind(problem.detail, msgspec.to_builtins(problem)) from None
        # Text, because a data part would turn every number into a double.
        return Message(
            message_id=str(uuid4()),
            context_id=params.message.context_id or str(uuid4()),
            role=Role.ROLE_AGENT,
            parts=[Part(text=text, media_type="application/json")],
        )

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Message]:
        yield await self.on_message_send(params, context)

    async def on_list_tasks(self, params: object, context: ServerCallContext) -> ListTasksResponse:
        return ListTasksResponse()

    async def on_get_task(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.TaskNotFoundError

    on_cancel_task = on_get_task

    async def on_subscribe_to_task(
        self, params: object, context: ServerCallContext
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
