"""A server of one bot, for many games at once."""

import logging
import socket
import socketserver
import threading
import time
from typing import Any

from playout.microrts.bots.external.remote import listen
from playout.microrts.bots.service import Service, Session
from playout.microrts.formats import wire
from playout.runtime.errors import InputError, blame, describe_error

MAX_CONNECTIONS = 128  # macOS lets a process open 256 files
_ROOM_SECONDS = 0.1  # between looks for room, so that `shutdown` is heard

_log = logging.getLogger(__name__)


class Server(socketserver.ThreadingMixIn, socketserver.BaseServer):
    """It listens once it is made, or raises `InputError`. Port 0 takes any; `port` says which.

    A connection that fails is logged and closed; the rest go on. Java opens one for each game and
    closes none. So when all are taken, a newcomer gets the place of one whose game is over, or
    else of one that has been idle for longer than the service's `silence`, or waits.
    """

    daemon_threads = True

    def __init__(self, service: Service, host: str = wire.HOST, port: int = wire.PORT) -> None:
        self._service = service
        self._sessions: dict[socket.socket, Session] = {}
        self._changed = threading.Condition()  # it guards the sessions
        with blame(f"{host}:{port}"):
            self.socket = listen(host, port, MAX_CONNECTIONS)
        self.port: int = self.socket.getsockname()[1]
        super().__init__(self.socket.getsockname(), socketserver.BaseRequestHandler)

    def fileno(self) -> int:
        return self.socket.fileno()

    def get_request(self) -> tuple[socket.socket, Any]:
        with self._changed:
            if not self._has_room():
                self._hang_up_on_one()
            if not self._changed.wait_for(self._has_room, _ROOM_SECONDS):
                raise BlockingIOError  # the newcomer stays in the queue
        connection, client = self.socket.accept()
        with self._changed:
            self._sessions[connection] = Session(self._service, connection)
        return connection, client

    def _has_room(self) -> bool:
        return len(self._sessions) < MAX_CONNECTIONS

    def _hang_up_on_one(self) -> None:
        long_ago = time.monotonic() - self._service.silence
        ranks = {
            each: (not each.is_over, since)
            for each in self._sessions.values()
            if (since := each.idle_since) is not None and (each.is_over or since < long_ago)
        }
        if ranks:
            min(ranks, key=ranks.__getitem__).channel.interrupt()

    def finish_request(self, request: Any, client: Any) -> None:
        try:
            self._sessions[request].attend()
        except Exception as error:
            cause = error if isinstance(error, InputError | OSError) else describe_error(error)
            _log.warning("Closed the connection from %s: %s", client[0], cause)

    def shutdown_request(self, request: Any) -> None:
        with self._changed:
            self._sessions.pop(request, None)
            self._changed.notify()
        request.close()

    def server_close(self) -> None:
        """Stop listening, and hang up on every game."""
        self.socket.close()
        with self._changed:
            for session in self._sessions.values():
                session.channel.interrupt()
