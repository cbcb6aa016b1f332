"""What MEMORY_LEGACY adds to the application for callers without a key. Nothing, if it is off."""

from starlette.middleware import Middleware
from starlette.routing import Route

from ...protocols.dispatch import Dispatcher
from ...protocols.legacy.keyless import keyless_caller
from ...protocols.legacy.layer import LegacyLayer
from ...protocols.legacy.pages import legacy_pages
from ...store.caller import Caller
from ...store.store import Store
from ..settings import Settings


def anonymous_caller(settings: Settings) -> Caller | None:
    return keyless_caller() if settings.legacy else None


def public_routes(store: Store, settings: Settings) -> list[Route]:
    if not settings.legacy:
        return []
    return legacy_pages(store.health, settings.mcp_server_port, settings.a2a_server_port)


def middleware(dispatcher: Dispatcher, settings: Settings) -> list[Middleware]:
    return [Middleware(LegacyLayer, dispatcher, settings.port)] if settings.legacy else []
