"""Counting a row once, although several branches of a job set it aside."""

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Sequence

import polars as pl

from wakeline.columns import ORDER, UNION_TAG_BITS, stack
from wakeline.contracts.operator import Rejects
from wakeline.planning.steps import Step

_REMEMBERED = 100_000
_ORIGIN = pl.col(ORDER) % (1 << UNION_TAG_BITS)
_SCHEMA = pl.Schema({ORDER: pl.Int64, "step": pl.String, "reason": pl.String})


class RecentRejects:
    """The origins of the rows that branches have lately set aside. `saved` is an earlier `snapshot`.

    Branches get a row in the same round, and judge it at once or when the watermark passes it. So it is enough to
    remember the last round's rows, and a fixed number before them.
    """

    def __init__(self, steps: Sequence[Step], saved: str | None) -> None:
        self._paths = {step.name: _always_before(step, steps) for step in steps if step.branch}
        self._rows = pl.read_ipc_stream(b64decode(saved)) if saved else pl.DataFrame(schema=_SCHEMA)
        self._saved, self._new = saved, 0

    def count(self, step: Step, rejects: Rejects) -> Counter[str]:
        """What to add to the rows set aside, by reason. It may move a row from one reason to another."""
        added = Counter({rejects.reason: rejects.rows.height})
        if not step.branch or ORDER not in rejects.rows:
            return added
        read = rejects.rows.filter(pl.col(ORDER) >= 0)  # A row that a step has made, such as a window, has no origin.
        new = read.select(ORDER, step=pl.lit(step.name), reason=pl.lit(rejects.reason))
        known = self._rows.filter(_ORIGIN.is_in(new.select(_ORIGIN.implode()).to_series()))
        if known.height:
            added[rejects.reason] -= new.height
            added.update(self._tally(stack([known, new])))
            added.subtract(self._tally(known))
        self._rows, self._saved, self._new = stack([self._rows, new]), None, self._new + new.height
        return added

    def end_round(self) -> None:
        if self._new:
            self._rows, self._new = self._rows.tail(_REMEMBERED + self._new).rechunk(), 0

    def snapshot(self) -> str | None:
        if self._rows.height and not self._saved:
            self._saved = b64encode(self._rows.write_ipc_stream(None, compression="zstd").getvalue()).decode()
        return self._saved

    def _tally(self, rows: pl.DataFrame) -> Counter[str]:
        """Each row once, under the reason of the job's first step that set it aside.

        The rows of one message share an origin. Steps that follow one another set aside different ones of those, so
        they are numbered along each path, and it is equal numbers on two paths that are taken for the same row.
        """
        numbered = []
        for step in filter(set(rows["step"].unique()).__contains__, self._paths):
            own = pl.col("step") == step
            path = stack([rows.filter(pl.col("step").is_in(self._paths[step])), rows.filter(own)])
            numbered.append(path.with_columns(number=pl.col(ORDER).cum_count().over(ORDER)).filter(own))
        once = stack(numbered).filter(pl.struct(_ORIGIN, "number").is_first_distinct()) if numbered else rows.clear()
        return Counter(dict(once["reason"].value_counts().iter_rows()))


def _always_before(step: Step, steps: Sequence[Step]) -> list[str]:
    """The steps that each of its rows has come through: those back to where branches last met."""
    names = []
    while len(step.edges) == 1:
        step = steps[step.edges[0].sender]
        names.append(step.name)
    return names
