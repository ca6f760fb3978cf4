"""The account of a job: what was read, used, set aside and written."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from wakeline.contracts.operator import Count

GAVE_NULL = "gave null: "
MENDED = "mended times"
Status = Literal["running", "finished", "already finished", "stopped", "suspended", "submitted"]


@dataclass
class Summary:
    """What `write` and `run` return. With checkpoints, it counts from the job's first start."""

    read: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    """Rows, by reason."""
    written: Counter[str] = field(default_factory=Counter)
    """Rows, by output."""
    counts: dict[str, Counter[str]] = field(default_factory=dict)
    """The steps' own counters, by step."""
    warnings: list[str] = field(default_factory=list)
    status: Status = "running"
    seconds: float = 0.0
    progress: float | None = None
    """The share of a finite input that is done."""
    flink_job: str | None = None
    """The id by which Flink's own tools know the job."""

    @property
    def used(self) -> int:
        return max(0, self.read - self.set_aside.total())

    @property
    def mended(self) -> int:
        """Rows whose time was put right, for GPS's week rollover or by an AIS report's own second."""
        return self.count(MENDED)

    @property
    def gap_share(self) -> float | None:
        """The share of the steps between fixes that were longer than `max_gap`."""
        steps = self.count("steps")
        return self.count("gaps") / steps if steps else None

    @property
    def failed(self) -> Counter[str]:
        """Rows in which a MEOS function or an aggregate failed and gave null, by reason. They are still used."""
        counters = sum(self.counts.values(), Counter[str]())
        return Counter({name.removeprefix(GAVE_NULL): n for name, n in counters.items() if name.startswith(GAVE_NULL)})

    def count(self, name: str) -> int:
        """A counter, over all steps."""
        return sum(counters[name] for counters in self.counts.values())

    def add(self, step: str, count: Count) -> None:
        self.counts.setdefault(step, Counter())[count.name] += count.amount

    def totals(self) -> dict[str, Any]:
        """What a checkpoint keeps, as JSON."""
        counts = {step: dict(counters) for step, counters in self.counts.items()}
        return {"read": self.read, "set_aside": dict(self.set_aside), "counts": counts, "seconds": self.seconds}

    @classmethod
    def from_totals(cls, totals: dict[str, Any]) -> Self:
        counts = {step: Counter(counters) for step, counters in totals["counts"].items()}
        return cls(totals["read"], Counter(totals["set_aside"]), counts=counts, seconds=totals["seconds"])

    def reasons(self) -> str:
        return ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(self.set_aside.items(), key=_most_first))

    def __str__(self) -> str:
        if self.status == "submitted":
            return "Submitted. The cluster runs it from here."
        aside = f"{self.set_aside.total():,} set aside" + (f" ({self.reasons()})" if self.set_aside else "")
        lines = [f"{rows_text(self.read)} read, {self.used:,} used, {aside}."]
        if self.mended:
            lines.append(f"The time was mended in {rows_text(self.mended)}.")
        if self.gap_share is not None:
            lines.append(f"{self.gap_share:.1%} of the steps between fixes were gaps.")
        lines += [f"{rows_text(rows)} written to {output}." for output, rows in self.written.items()]
        return "\n".join([*lines, f"{self.status.capitalize()} after {self.seconds:.1f} s."])


def rows_text(count: int) -> str:
    return f"{count:,} {'row' if count == 1 else 'rows'}"


def _most_first(entry: tuple[str, int]) -> tuple[int, str]:
    return -entry[1], entry[0]
