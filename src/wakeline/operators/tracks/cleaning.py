"""The rule that sorts an id's fixes into tracks, and sets aside those that are wrong.

There is one idea: a fix that fits a track's recent motion passes at once, and one that surprises waits for evidence.

An id's fixes form runs. A run is a track, or a candidate whose fixes all wait. Each new fix goes to the run that
expected it most nearly. If it surprises that run, it opens a candidate, the run's `child`. Later fixes then decide:

- The child keeps going, or the parent is not heard again. The object went there, and the child's fixes join the parent.
- The parent is heard again. The child was a spike, unless it lasts long enough to be a second object with the same id.

With no track to go by, at an id's start or after a gap, the first fixes are candidates too. The one that lasts is real.

A fix that repeats the place of a moving track waits likewise, until the next place shows if the receiver had frozen.
"""

from typing import Any, NamedTuple

import numpy as np

from wakeline.kernel import ZERO, Array, borrowing, borrowing_inlined, prefetch
from wakeline.operators.tracks import evidence
from wakeline.operators.tracks.evidence import NEARBY, SHORT_STEP, TRIAL, UNKNOWN, Rules, Step, step_to
from wakeline.operators.tracks.runs import (
    CONFLICT,
    DUPLICATE,
    FROZEN,
    IMPRECISE,
    NONE,
    OVER,
    SPIKE,
    TOO_LATE,
    WAITING,
    ZERO_POSITION,
    Fixes,
    add_run,
    find,
    hold,
    is_at_zero,
    is_heard,
    pass_first,
    pass_on,
    pass_repeats,
    place_of,
    set_aside,
    take_waiting,
    tidy,
)
from wakeline.state.lists import items_of
from wakeline.units import DAY, END

_ENOUGH_FIXES = 4  # Wild fixes come in ones, twos and threes.
_NEXT_FIX = 3
"""For how many of its own intervals a candidate that nothing contradicts waits for its next fix."""


class Arrivals(NamedTuple):
    slots: Array
    time: Array
    lon: Array
    lat: Array
    top_speeds: Array
    """One for each fix, or one for all."""
    imprecise: Array
    """Empty if the source does not say."""


@borrowing
def resume(ids: Array, items: Array, slots: Array, rows: Array, fixes: Fixes) -> None:
    """Link the fixes that an earlier batch left waiting to their runs again."""
    for at, row in enumerate(rows):
        find(items_of(ids[slots[at]], items), fixes.run[row]).head = -1
    for at, row in enumerate(rows):
        hold(find(items_of(ids[slots[at]], items), fixes.run[row]), fixes, row)


@borrowing
def clean(state: tuple[Array, Array, Array], arrivals: Arrivals, fixes: Fixes, first: int, rules: Rules) -> None:
    """Judge some new fixes, which are the rows of `fixes` from `first` on."""
    (ids, items, used), (slots, times, lons, lats, top_speeds, imprecise) = state, arrivals
    for number in range(len(slots)):
        prefetch(ids, slots[np.uint64(min(number + 12, len(slots) - 1))])
        new, at, row = first + number, np.uint64(number), np.uint64(first + number)
        owner, time, lon, lat = ids[slots[at]], times[at], lons[at], lats[at]
        owner.heard = max(owner.heard, time)
        if time <= owner.time:
            repeat = DUPLICATE if lon == owner.lon and lat == owner.lat else CONFLICT
            fixes.verdict[row] = TOO_LATE if time < owner.time else repeat
            continue
        if len(imprecise):
            if imprecise[at] and time - owner.precise <= rules.max_gap:
                fixes.verdict[row] = IMPRECISE
                continue
            if not imprecise[at]:
                _note_precise(owner, items_of(owner, items), fixes, time, rules)
        top_speed = top_speeds[at if len(top_speeds) > 1 else np.uint64(0)]
        if owner.sole >= 0 and time - owner.time <= (rules.forget_after if rules.trust_positions else rules.max_gap):
            step = step_to(owner, time, lon, lat)
            doubtful = (
                evidence.surprises(owner, step) | evidence.may_be_frozen(owner, step) | evidence.is_zero(lon, lat)
            )
            if rules.trust_positions or (not doubtful and evidence.in_reach(owner, step, top_speed, rules)):
                pass_on(owner, owner.sole, fixes, new, step)
                continue
        fixes.time[row], fixes.lon[row], fixes.lat[row] = time, lon, lat
        if rules.trust_positions:
            owner.sole, owner.tracks = 0, 1
            pass_first(owner, owner.sole, fixes, new)
        else:
            _place(owner, items, used, fixes, new, top_speed, rules)


@borrowing
def expire(
    state: tuple[Array, Array, Array],
    slots: Array,
    fixes: Fixes,
    clock: tuple[int, Array, bool],
    rules: Rules,
    continued: Array,
) -> tuple[int, int]:
    """Judge these ids' waiting fixes for which no more evidence can come in time.

    The `clock` is the time, how far each id's own is behind it, and whether the input has paused and time with it.

    Of the others, gives when the next is due, and the time of the earliest that may end a step. Fills `continued` with
    whether one of the id's tracks may be continued by them.
    """
    (ids, items, _), (now, lags, paused), due, earliest = state, clock, END, END
    for at, slot in enumerate(slots):
        owner, runs, continued[at] = ids[slot], items_of(ids[slot], items), False
        # With no track to go by, the fixes so far will have to do. A first fix alone is still not enough.
        hurry = paused and not is_heard(runs, owner.time - rules.max_gap) and (owner.tracks or owner.woke < owner.time)
        due = min(due, _expire(owner, runs, fixes, END if hurry else now - lags[at], rules) + lags[at])
        for run in runs:
            if run.head >= 0:
                attached = run.track >= 0 or run.parent != NONE
                row = run.head if attached else fixes.following[run.head]
                earliest = min(earliest, fixes.time[row] if row >= 0 and not lags[at] else END)
                resumes = owner.tracks > 1 or not is_heard(runs, run.start - rules.max_gap)
                continued[at] |= owner.tracks > 0 and (attached or resumes)
    return due, earliest


@borrowing
def _place(owner: Any, items: Array, used: Array, fixes: Fixes, row: int, top_speed: float, rules: Rules) -> None:
    """Give a fix to one of its id's runs, or to a new one."""
    time, lon, lat = fixes.time[row], fixes.lon[row], fixes.lat[row]
    if owner.sole >= 0:
        evidence.copy_motion(owner, add_run(owner, items, used, ZERO + owner.sole, owner.time, lon, lat))
    _expire(owner, items_of(owner, items), fixes, time, rules)
    tidy(owner, items_of(owner, items), time - rules.forget_after)
    owner.tracks = 0 if time - owner.time > rules.forget_after else owner.tracks

    runs = items_of(owner, items)
    at = _expecting(owner, runs, time, lon, lat, top_speed, rules)
    taken = at >= 0 and _takes(runs, runs[at], step_to(runs[at], time, lon, lat), rules)
    at = -1 if at >= 0 and not taken and runs[at].parent != NONE else at
    if at >= 0 and runs[at].child != NONE:
        _disown(runs[at], find(runs, runs[at].child), fixes, rules)
    if taken and runs[at].track >= 0:
        _extend(runs[at], fixes, row, rules)
    elif taken:
        _grow(owner, runs, runs[at], fixes, row, rules)
    elif at < 0 and evidence.is_zero(lon, lat) and owner.tracks:
        fixes.verdict[row] = ZERO_POSITION
    else:
        run = add_run(owner, items, used, ZERO + WAITING, time, lon, lat)
        hold(run, fixes, row)
        run.top_speed = top_speed
        _open(owner, items_of(owner, items), at, rules)

    owner.woke = time if time - owner.time > rules.max_gap else owner.woke
    owner.sole, owner.time, owner.lon, owner.lat = -1, time, lon, lat
    if owner.count == 1:
        only = items[owner.first]
        if only.track >= 0 and only.head < 0 and only.time == time:
            owner.sole, owner.count = only.track, 0
            evidence.copy_motion(only, owner)


@borrowing
def _open(owner: Any, runs: Array, parent_at: int, rules: Rules) -> None:
    """Give the newest run its parent, if it has one, and its time to wait."""
    run = runs[-1]
    run.due = run.start + _patience(rules)
    if not owner.tracks and parent_at < 0 and not is_at_zero(run):
        # However sparse an id's fixes are, its first has to meet its second.
        run.due = run.start + rules.max_gap
    elif owner.tracks and parent_at < 0 and run.start - owner.time > rules.max_gap:
        run.due = run.start + _trial(rules)
    for rival in runs[:-1]:
        if rival.track == WAITING and _opens(runs, rival, rules):
            rival.due = max(rival.due, rival.start + _patience(rules))
    if parent_at >= 0:
        parent = runs[parent_at]
        run.parent, parent.child, run.east, run.north = parent.start, run.start, parent.east, parent.north
        if parent.track == WAITING:
            run.fastest = evidence.speed(parent, step_to(parent, run.time, run.lon, run.lat))


@borrowing_inlined
def _expecting(owner: Any, runs: Array, time: int, lon: float, lat: float, top_speed: float, rules: Rules) -> int:
    """The run within reach that the fix misses least, or -1."""
    best, least = -1, np.inf
    under_way = time - owner.time <= _trial(rules) and is_heard(runs, time - rules.max_gap)
    expected = False
    for run in runs:
        if run.track == WAITING and _opens(runs, run, rules):
            expected |= not evidence.surprises(run, step_to(run, time, lon, lat))
    for at in range(len(runs)):
        run = runs[at]
        step = step_to(run, time, lon, lat)
        miss = evidence.miss(run, step)
        orphan, silent = run.track == WAITING and run.parent == NONE, time - run.time > rules.max_gap
        # After long enough, anywhere is within a silent track's reach. That is no reason to give it a wild fix.
        if miss > NEARBY and (evidence.is_zero(lon, lat) or (silent and under_way)):
            continue
        # Nor does it get the first fix after its gap, unless that is near or the object's fixes all come singly.
        if _may_resume(run, time, rules) and (expected or (step.length > NEARBY and run.time != owner.woke)):
            continue
        settled = orphan and run.fixes > 1 and not _opens(runs, run, rules)
        if time - run.time > rules.forget_after or (settled and evidence.surprises(run, step)):
            continue
        # A run that is in doubt has to fit clearly better. So a track ends its child only by coming back abruptly.
        if orphan or silent or run.child != NONE:
            miss = 2.0 * miss + SHORT_STEP
        if miss < least and evidence.in_reach(run, step, top_speed, rules):
            best, least = at, miss
    return best


@borrowing_inlined
def _takes(runs: Array, run: Any, step: Step, rules: Rules) -> bool:
    """Only a track, or a candidate that has no track to go by, has children. Others have yet to show their speed."""
    if run.parent != NONE:
        return find(runs, run.parent).track >= 0 or not evidence.surprises(run, step)
    if run.track == WAITING and run.child == NONE and not _opens(runs, run, rules):
        return True
    if run.child != NONE:
        return evidence.comes_back(run, step, find(runs, run.child).time)
    return not evidence.surprises(run, step)


@borrowing_inlined
def _disown(parent: Any, child: Any, fixes: Fixes, rules: Rules) -> None:
    """A run has been heard again, so its child is not the way that it went."""
    parent.child = child.parent = NONE
    child.due = child.start + _patience(rules)
    if step_to(parent, child.time, child.lon, child.lat).length <= NEARBY:
        set_aside(child, fixes, ZERO + SPIKE)


@borrowing
def _extend(track: Any, fixes: Fixes, row: int, rules: Rules) -> None:
    """Add a fix to a track. A repeat at speed waits, and the next place settles it."""
    step = step_to(track, fixes.time[row], fixes.lon[row], fixes.lat[row])
    if evidence.may_be_frozen(track, step) and step.time - track.since <= _trial(rules):
        hold(track, fixes, row)
        track.due = track.since + _trial(rules)
        return
    if track.head >= 0:
        if evidence.was_frozen(track, fixes.time[track.tail], step):
            set_aside(track, fixes, ZERO + FROZEN)
        else:
            pass_repeats(track, fixes)
    pass_on(track, track.track, fixes, row, step)


@borrowing_inlined
def _grow(owner: Any, runs: Array, run: Any, fixes: Fixes, row: int, rules: Rules) -> None:
    """Add a fix to a candidate, and see if that is evidence enough."""
    step, opens = step_to(run, fixes.time[row], fixes.lon[row], fixes.lat[row]), _opens(runs, run, rules)
    start, rivalled = run.start if run.parent == NONE else run.parent, False
    for older in runs:
        heard = older.track != OVER and step.time - older.time <= rules.max_gap
        rivalled |= older.start < start and heard and not is_at_zero(older)
    # A phone that falls back on a mast gives the very same place each time, and unrelated spikes are far apart.
    # Neither is a sign of a second object.
    moves = step.length > 0.0 and not evidence.surprises(run, step)
    run.fixes += run.parent != NONE or opens or not rivalled or moves
    soon = step.time + _NEXT_FIX * (step.time - run.time)
    evidence.move(run, step)
    hold(run, fixes, row)
    enough = run.fixes >= _ENOUGH_FIXES
    lasted = enough and step.time - run.start >= _trial(rules)
    if run.parent != NONE:
        parent = find(runs, run.parent)
        jump = step_to(parent, run.start, fixes.lon[run.head], fixes.lat[run.head])
        goes_on = (enough or evidence.is_modest(parent, jump)) and evidence.keeps_going(parent, jump, run, enough)
        if goes_on and (parent.track >= 0 or lasted or (parent.fixes + run.fixes >= _ENOUGH_FIXES and not rivalled)):
            _join(owner, runs, run, fixes, rules)
        elif lasted:
            _decide(owner, runs, run, fixes, rules)
        elif goes_on and not rivalled:
            run.due = min(run.due, soon)
        elif enough:
            run.due = run.start + _trial(rules)
    elif not is_at_zero(run):
        if lasted or (not rivalled and (enough or not opens)):
            _make_track(owner, runs, run, fixes, rules)
        elif not rivalled:
            run.due = min(soon, run.start + rules.max_gap)


@borrowing
def _expire(owner: Any, runs: Array, fixes: Fixes, now: int, rules: Rules) -> int:
    """Judge what was due before `now`, earliest first, so that it does not matter when this is called."""
    while len(runs):
        run = runs[0]
        for other in runs:
            run = other if other.due < run.due else run
        if run.due >= now:
            return run.due
        if run.track >= 0:
            pass_repeats(run, fixes)
        else:
            _decide(owner, runs, run if run.child == NONE else find(runs, run.child), fixes, rules)
    return END


@borrowing
def _decide(owner: Any, runs: Array, run: Any, fixes: Fixes, rules: Rules) -> None:
    """Judge a candidate on the evidence that there is."""
    if run.parent != NONE:
        parent = find(runs, run.parent)
        jump = step_to(parent, run.start, fixes.lon[run.head], fixes.lat[run.head])
        nothing_known = parent.usual == UNKNOWN and run.usual == UNKNOWN
        steady = run.fixes >= _ENOUGH_FIXES or parent.usual == UNKNOWN
        fits = nothing_known or evidence.is_modest(parent, jump) or (steady and evidence.could_make(parent, jump, run))
        # Another candidate may have become the track meanwhile, and these two have not kept on beside it.
        keeps_on = parent.fixes + run.fixes >= _ENOUGH_FIXES and run.time >= owner.time
        beaten = parent.track == WAITING and not keeps_on and not _opens(runs, parent, rules)
        if fits and not beaten:
            _join(owner, runs, run, fixes, rules)
            return
        parent.child = run.parent = NONE
        real = not beaten and (run.fixes >= _ENOUGH_FIXES or (run.fixes > parent.fixes and not owner.tracks))
    elif not _opens(runs, run, rules):
        # The evidence ended while this run was taking turns with a track.
        real = run.fixes > 2 and run.time == owner.time and is_heard(runs, run.start)
    else:
        real = run.fixes > 1 or not owner.tracks or _resumed(runs, run, fixes, rules) >= 0
        for other in runs:
            real &= other.track != WAITING or other.fixes <= run.fixes or is_at_zero(other)
    if real and not is_at_zero(run):
        _make_track(owner, runs, run, fixes, rules)
    else:
        set_aside(run, fixes, ZERO_POSITION if is_at_zero(run) else SPIKE)


@borrowing
def _join(owner: Any, runs: Array, child: Any, fixes: Fixes, rules: Rules) -> None:
    parent = find(runs, child.parent)
    if parent.track == WAITING:
        if parent.usual == UNKNOWN:
            evidence.copy_speeds(child, parent)
        parent.child = NONE
        parent = runs[_accept(owner, runs, parent, fixes, rules)]
    parent.child, child.parent, child.track = NONE, NONE, OVER
    _extend_by(parent, fixes, take_waiting(child), rules)


@borrowing_inlined
def _make_track(owner: Any, runs: Array, run: Any, fixes: Fixes, rules: Rules) -> None:
    run.east = run.north = 0.0  # The step after its first repeats cannot also be the speed to judge them by.
    _accept(owner, runs, run, fixes, rules)


@borrowing
def _accept(owner: Any, runs: Array, run: Any, fixes: Fixes, rules: Rules) -> int:
    """A candidate is real: it continues a silent track, or is the id's next. Gives that track's place in the list.

    Its fixes are gone through again, since its speed now shows which were frozen.
    """
    at, row = _resumed(runs, run, fixes, rules), take_waiting(run)
    if at >= 0:
        run.track = OVER
    else:
        at, run.track = place_of(runs, run.start), owner.tracks
        owner.tracks += 1
        pass_first(run, run.track, fixes, row)
        row = np.int64(fixes.following[row])
    _extend_by(runs[at], fixes, row, rules)
    return at


@borrowing
def _resumed(runs: Array, run: Any, fixes: Fixes, rules: Rules) -> int:
    """The nearest silent track that could have gone to a candidate, or -1. If another is heard, with no surprise."""
    best, least, opens = -1, np.inf, _opens(runs, run, rules)
    for at in range(len(runs)):
        track = runs[at]
        step = step_to(track, run.start, fixes.lon[run.head], fixes.lat[run.head])
        if _may_resume(track, run.start, rules) and track.child == NONE and step.length < least:
            possible = evidence.in_reach(track, step, np.float64(run.top_speed), rules)  # type: ignore[arg-type]
            if possible and (opens or not evidence.surprises(track, step)):
                best, least = at, step.length
    return best


@borrowing_inlined
def _may_resume(track: Any, time: int, rules: Rules) -> bool:
    """Later steps may forget a track while a candidate waits, so one that is near that is left alone."""
    return track.track >= 0 and rules.max_gap < time - track.time <= rules.forget_after - _patience(rules)


@borrowing_inlined
def _opens(runs: Array, candidate: Any, rules: Rules) -> bool:
    """Whether it has no track to go by: the id is new, or has had a gap."""
    return not is_heard(runs, candidate.start - rules.max_gap)


@borrowing_inlined
def _extend_by(track: Any, fixes: Fixes, row: Any, rules: Rules) -> None:
    while row >= 0:
        following = np.int64(fixes.following[row])
        _extend(track, fixes, row, rules)
        row = following


@borrowing_inlined
def _note_precise(owner: Any, runs: Array, fixes: Fixes, time: int, rules: Rules) -> None:
    """A receiver's first fixes are often rough. If they are still waiting when a good one comes, they go."""
    if time - owner.precise > rules.max_gap:
        _expire(owner, runs, fixes, time, rules)
        for at in range(0 if owner.tracks else len(runs)):
            set_aside(runs[at], fixes, ZERO + IMPRECISE)
    owner.precise = time


@borrowing_inlined
def _patience(rules: Rules) -> int:
    """The longest that a fix waits."""
    return min(rules.max_gap, DAY)


@borrowing_inlined
def _trial(rules: Rules) -> int:
    return min(rules.max_gap, TRIAL)
