"""Standard input, written `-`."""

import os
import sys

from wakeline.connectors.byte_streams import Arrivals, ByteSource, Closed

_READ = 2**20


class StdinSource(ByteSource):
    """Frames from a pipe. It is live, even if it ends."""

    scheme = "stdin"
    in_process = True

    def arrivals(self) -> Arrivals:
        # Not through `sys.stdin`, whose lock a waiting thread would still hold when the interpreter exits.
        while data := os.read(sys.stdin.fileno(), _READ):
            yield 0, data
        yield 0, Closed.FINISHED

    def __str__(self) -> str:
        return "standard input"
