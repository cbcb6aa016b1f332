"""The service's refusals as A2A errors, which carry the problem document."""

from collections.abc import Generator
from contextlib import contextmanager

import msgspec
from a2a.utils import errors

from ..wire.errors import problem_of


def a2a_error(error: Exception, kind: type[errors.A2AError] | None = None) -> errors.A2AError:
    """Unless `kind` is given, it tells the caller whether to change the request or to try again."""
    problem = problem_of(error)
    retryable = problem.status >= 500 or problem.status == 429
    kind = kind or (errors.InternalError if retryable else errors.InvalidParamsError)
    return kind(problem.detail, msgspec.to_builtins(problem))


@contextmanager
def as_a2a_error() -> Generator[None]:
    try:
        yield
    except Exception as error:
        raise a2a_error(error) from None
