"""A live job that a test runs round by round."""

import time

from wakeline.connectors.memory import MemorySink
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings


class Watched(LocalRun):
    def __init__(self, stream):
        self.batches = []
        super().__init__([(MemorySink(take=self.batches.append), stream._node)], None, Settings(), Control())

    @property
    def rows(self):
        return sum(batch.height for batch in self.batches)

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            self.round()

    def for_a_while(self):
        end = time.monotonic() + 0.4
        self.until(lambda: time.monotonic() > end)
