"""The clock of a live split. It follows most of the split's objects, so one wrong clock makes no one else late.

The ids in the last `TURNS` rows each vote with their latest time, and the clock moves up to the lower median.
Three refinements keep a single device from ever being the majority:

- Consecutive rows from an id that has leapt ahead take one turn between them, so a burst displaces no voter.
- A row over a day behind the clock has no vote.
- The clock starts, or jumps by over a day, only when two rows running call for it.

A row over a day ahead of both the clock and its id's last good row waits for the clock to come within a day of it.
"""

from base64 import b64decode, b64encode
from enum import IntEnum

import numpy as np

from wakeline.kernel import Array, borrowing_inlined, kernel
from wakeline.units import BEGINNING, DAY, END, SECOND

TURNS = 64
LONGEST_BURST = 10_000
"""After this many rows with no one else heard, an id that leapt is believed."""
LEAP = 600 * SECOND
_CONFIRMATIONS = 2
_PATIENCE = TURNS + _CONFIRMATIONS
_VACANT = END

_STATE = np.dtype(
    [
        *((name, "<i8") for name in ("now", "latest", "turn", "burst", "calls_to_jump", "last_in_time")),
        *((name, "<i8", TURNS) for name in ("ids", "votes", "leapt", "held")),
    ]
)


class Verdict(IntEnum):
    IN_TIME = 0
    LATE = 1
    WAITING = 2
    FUTURE = 3


class Clock:
    """Judges rows one by one, so that its verdicts do not depend on how they are cut into batches."""

    def __init__(self, lateness: int, saved: str | None = None) -> None:
        self._lateness = lateness
        if saved is None:
            self._state = np.zeros(1, _STATE)
            self._state["now"] = self._state["latest"] = BEGINNING
            self._state["votes"] = _VACANT
            self._since = np.empty(0, np.int64)
        else:
            content = b64decode(saved)
            self._state = np.frombuffer(content, _STATE, 1).copy()
            self._since = np.frombuffer(content, "<i8", offset=_STATE.itemsize)

    def save(self) -> str:
        return b64encode(self._state.tobytes() + self._since.astype("<i8").tobytes()).decode()

    @property
    def now(self) -> int:
        return int(self._state["now"][0])

    @property
    def watermark(self) -> int:
        return max(self.now - self._lateness, BEGINNING)

    @property
    def latest(self) -> int:
        """The latest time accepted, leaving out those that both the clock and the wall clock say are yet to come."""
        return int(self._state["latest"][0])

    def judge(self, ids: Array, times: Array, floor: int, wall: int) -> tuple[Array, Array]:
        """A verdict for each row, and the watermark that it met.

        The rows that were left waiting come first, then the new ones.

        `floor` is the job's watermark, and `wall` the time of day.
        """
        if floor > self.now:
            self._state["now"] = floor
        verdicts = np.empty(len(times), np.uint8)
        since = np.empty(len(times), np.int64)
        since[: len(self._since)] = self._since
        met = np.full(len(times), floor)
        waiting = _judge(self._state, ids, times, len(self._since), self._lateness, floor, wall, verdicts, since, met)
        self._since = since[waiting]
        return verdicts, met

    def settle(self, ids: Array) -> Array:
        """Final verdicts for the waiting rows. They stand if no row has contradicted them and no lone id leapt."""
        state = self._state[0]
        unopposed = self._since >= state["last_in_time"]
        voters = np.count_nonzero(state["votes"] != _VACANT)
        believed = unopposed & (voters == 1 or len(np.unique(ids[unopposed])) > 1)
        self._since = self._since[:0]
        return np.where(believed, Verdict.IN_TIME, Verdict.FUTURE).astype(np.uint8)


@kernel
def _judge(
    states: Array,
    ids: Array,
    times: Array,
    waited: int,
    lateness: int,
    floor: int,
    wall: int,
    verdicts: Array,
    since: Array,
    met: Array,
) -> Array:
    """Fills `verdicts`, and `since` with the turn at which a row began to wait. Gives the rows that still do."""
    state = states[0]
    waiting, count = np.empty(len(times), np.int64), waited
    for row in range(waited):
        waiting[row], verdicts[row] = row, Verdict.WAITING.value
    for row in range(waited, len(times)):
        time, before, turn = times[row], state.now, state.turn
        if time > wall + DAY:
            verdicts[row] = Verdict.FUTURE.value
            continue
        voting = time >= before - DAY
        leaping, held = _vote(state, ids[row], time, wall) if voting else (False, False)
        if held:
            verdicts[row], since[row], waiting[count] = Verdict.WAITING.value, state.turn, row
            count += 1
        else:
            met[row] = max(before - lateness, floor)
            verdicts[row] = time < met[row]
            if voting:
                state.last_in_time = state.turn + 1
            if not (leaping and time > wall):
                state.latest = max(state.latest, time)
        if count and (state.now != before or state.turn != turn):
            count = _review(state, times, floor, verdicts, since, waiting, count)
    state.latest = max(state.latest, state.now)
    return waiting[:count]


@borrowing_inlined
def _vote(state: np.record, voter: int, time: int, wall: int) -> tuple[bool, bool]:
    """Count one row, and move the clock. Gives whether its id has leapt ahead, and whether the row has to wait."""
    ids, votes, leapt = state.ids, state.votes, state.leapt
    seat = -1
    for each in range(TURNS):
        seat = max(seat, each if (ids[each] == voter) & (votes[each] != _VACANT) else -1)
    ahead = time > state.now + LEAP and abs(time - wall) > LEAP and state.now != BEGINNING
    crept = seat >= 0 and time - votes[seat] <= LEAP
    leaping = ahead and (not crept or leapt[seat] != 0)
    vouched_for = seat >= 0 and time - votes[seat] <= DAY and not state.held[seat]
    held = time > state.now + DAY and not vouched_for
    repeated = leaping and crept and seat == state.turn % TURNS
    state.burst = state.burst + 1 if repeated else 0
    if not repeated or state.burst > LONGEST_BURST:
        if seat >= 0:
            votes[seat] = _VACANT
        state.turn += 1
        seat = state.turn % TURNS
    ids[seat], votes[seat], leapt[seat], state.held[seat] = voter, time, leaping, held

    median = _median_from(votes, state.now)
    state.calls_to_jump = state.calls_to_jump + 1 if median > state.now + DAY else 0
    if state.calls_to_jump % _CONFIRMATIONS == 0:
        state.now = median
    return leaping, held


@borrowing_inlined
def _median_from(votes: Array, time: int) -> int:
    """The lower median, or `time` if that is later. It is seldom over one vote away, and these scans vectorise."""
    while True:
        voters, reached, following = 0, 0, _VACANT
        for each in range(TURNS):
            vote = votes[each]
            voters += vote != _VACANT
            reached += vote <= time
            following = min(following, vote if vote > time else _VACANT)
        if 2 * reached >= voters:
            return time
        if 2 * (reached + 1) >= voters:
            return following
        time = following


@borrowing_inlined
def _review(
    state: np.record, times: Array, floor: int, verdicts: Array, since: Array, waiting: Array, count: int
) -> int:
    """Decide the waiting rows that the clock has reached or that have waited long enough. Gives how many remain."""
    remaining = 0
    for place in range(count):
        row = waiting[place]
        if times[row] <= state.now + DAY:
            verdicts[row] = times[row] < floor
            state.latest = max(state.latest, times[row])
        elif state.turn - since[row] >= _PATIENCE:
            verdicts[row] = Verdict.FUTURE.value
        else:
            waiting[remaining] = row
            remaining += 1
    return remaining
