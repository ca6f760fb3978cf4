"""What the terminal shows while a job runs, and when it ends."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakeline.contracts.sink import Sink
    from wakeline.planning.plan import Node
    from wakeline.runtime.summary import Summary

_CUT_SHORT = 130


def run_showing_progress(outputs: Sequence[tuple[Sink, Node]], options: Mapping[str, Any]) -> int:
    """Run a job, print its summary on standard error, and give the exit status."""
    from wakeline.api.launch import launch
    from wakeline.connectors.terminal import OutputClosed
    from wakeline.runtime.control import Control
    from wakeline.runtime.settings import Settings

    settings = Settings.checked(**options)
    rows_on_screen = sys.stdout.isatty() and any(sink.in_process for sink, _ in outputs)
    hidden = rows_on_screen or not sys.stderr.isatty()
    with nullcontext(lambda summary: None) if hidden else _progress_bar() as show:
        try:
            summary = launch(outputs, settings, Control(show, warns=False))
        except OutputClosed:
            return 0
    print(summary, *(f"Warning: {warning}" for warning in summary.warnings), sep="\n", file=sys.stderr)
    if summary.status == "submitted":
        print(summary.flink_job)
    if summary.status == "suspended":
        print("Run the same command again to resume.", file=sys.stderr)
    return _CUT_SHORT if summary.status == "stopped" and summary.progress is not None else 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[Summary], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def show(summary: Summary) -> None:
            text = f"{summary.read:,} rows read, {summary.set_aside.total():,} set aside"
            bar.update(
                task, description=text, completed=summary.progress, total=None if summary.progress is None else 1
            )

        yield show
