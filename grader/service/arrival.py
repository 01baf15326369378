"""When a request came, which is what a deadline is held against."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class ArrivalClock:
    """Runs from a request's start, and only while the server waits for the sender.

    So a slow upload is timed by its last byte, and a wait for a thread or a gradebook makes nobody late. Reading the
    body at once would do the same, but would read it from people who have no token.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["arrival"] = datetime.now(UTC)

        async def timed() -> Message:
            asked = datetime.now(UTC)
            message = await receive()
            scope["arrival"] += datetime.now(UTC) - asked
            return message

        await self._app(scope, timed, send)


def arrival(request: Request) -> datetime:
    """Ask once its body has been read."""
    moment: datetime = request.scope["arrival"]
    return moment
