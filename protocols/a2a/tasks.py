"""Requests about tasks. None is ever stored, but a wrong request is still told what is wrong with it."""

from a2a import types
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE, MAX_LIST_TASKS_PAGE_SIZE

from ..wire.errors import invalid
from ..wire.json import as_object

TaskRequest = types.GetTaskRequest | types.CancelTaskRequest | types.SubscribeToTaskRequest


def check_task_request(request: TaskRequest) -> None:
    if not request.id:
        raise invalid("id", "is required")
    if isinstance(request, types.GetTaskRequest):
        _check_history_length(request.history_length)


def no_tasks(request: types.ListTasksRequest, as_sent: object) -> types.ListTasksResponse:
    """The empty page. `as_sent` is needed because the SDK reads an unknown status as none."""
    page_size = request.page_size if request.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
    if not 1 <= page_size <= MAX_LIST_TASKS_PAGE_SIZE:
        raise invalid("pageSize", f"must be from 1 to {MAX_LIST_TASKS_PAGE_SIZE}")
    _check_history_length(request.history_length)
    states = types.TaskState.keys()
    if (as_object(as_sent) or {}).get("status") not in (None, "", *states, *types.TaskState.values()):
        raise invalid("status", f"must be one of {', '.join(states)}")
    if request.page_token:
        raise invalid("pageToken", "was not given out by this agent: leave it out")
    return types.ListTasksResponse(page_size=page_size)


def _check_history_length(length: int) -> None:
    if length < 0:
        raise invalid("historyLength", "must be at least 0")
