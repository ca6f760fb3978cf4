"""Running the HTTP server beside a job, on a thread of its own."""

import asyncio
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from wakeline.connectors import network
from wakeline.runtime.observer import Observer
from wakeline.runtime.settings import Settings
from wakeline.server.access import Address, Guard
from wakeline.server.app import application
from wakeline.server.watch import Watch

_LAST_WORDS_SECONDS = 1.0


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A client that has stopped reading would keep the job from ending."""
        asyncio.get_running_loop().call_later(_LAST_WORDS_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        self.force_exit = True


@contextmanager
def serving(settings: Settings) -> Iterator[Observer]:
    assert settings.serve is not None
    token = settings.serve_token.get_secret_value() if settings.serve_token else os.environ.get("WAKELINE_SERVE_TOKEN")
    address, watch = Address.checked(settings.serve, token), Watch()
    with network.bound(*address, socket.SOCK_STREAM, f"serve: {address}") as listener:
        # Connections inherit this. Without it, each reply waits 40 ms for the client's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = address._replace(port=listener.getsockname()[1])
        app = Guard(application(watch), token, address.port)
        server = _Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False))
        thread = Thread(target=server.run, args=([listener],), name="wakeline server", daemon=True)
        thread.start()
        print(f"The live map is at http://{address}/{'?token=YOUR-TOKEN' * bool(token)}", file=sys.stderr, flush=True)
        try:
            yield watch
        finally:
            watch.close()
            server.should_exit = True
            thread.join()
