"""Checkpoints on disk: one zip file of JSON and Arrow, replaced whole."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from wakeline.connectors.storage import sync_folder
from wakeline.contracts.operator import Tables
from wakeline.contracts.sink import Token
from wakeline.contracts.source import Layout
from wakeline.errors import WakelineError, first_line

FORMAT = 1


@dataclass
class Checkpoint:
    """Everything that a job needs to go on. The fields before `layouts` are JSON."""

    job: str
    number: int
    fingerprint: dict[str, Any]
    split_names: Sequence[tuple[int, int, str]]
    intake: dict[str, Any]
    settled: Sequence[int]
    totals: dict[str, Any]
    tokens: Sequence[tuple[str, Token]]
    finished: bool
    engine: dict[str, Any] = field(default_factory=dict)
    """Where another engine than the local one keeps the state."""
    layouts: Mapping[int, Sequence[tuple[Layout, Layout]]] = field(default_factory=dict)
    """For each input, each source's whole and narrowed layout."""
    tables: Mapping[int, Tables] = field(default_factory=dict)

    def dump(self, file: IO[bytes]) -> None:
        manifest = {each.name: getattr(self, each.name) for each in fields(self)}
        frames: list[pl.DataFrame] = []

        def stored(frame: pl.DataFrame) -> str:
            frames.append(frame)
            return f"{len(frames)}.arrow"

        def described(layout: Layout) -> dict[str, Any]:
            columns = stored(pl.DataFrame(schema=layout.columns))
            return {"columns": columns, "roles": dict(layout.roles), "notes": dict(layout.notes)}

        manifest["layouts"] = {n: [list(map(described, pair)) for pair in pairs] for n, pairs in self.layouts.items()}
        manifest["tables"] = {n: {name: stored(t) for name, t in each.items()} for n, each in self.tables.items()}
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("manifest.json", json.dumps({"format": FORMAT, **manifest}))
            for number, frame in enumerate(frames, 1):
                archive.writestr(f"{number}.arrow", frame.write_ipc_stream(None).getbuffer())

    @classmethod
    def load(cls, file: IO[bytes] | Path) -> Self:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if (version := manifest.pop("format")) != FORMAT:
                raise WakelineError(f"{file} has format {version}, from a newer wakeline. Upgrade to resume it.")

            def frame(name: str) -> pl.DataFrame:
                return pl.read_ipc_stream(io.BytesIO(archive.read(name)))

            def layout(described: dict[str, Any]) -> Layout:
                return Layout(frame(described["columns"]).schema, described["roles"], described["notes"])

            layouts, tables = manifest.pop("layouts"), manifest.pop("tables")
            return cls(
                split_names=[tuple(name) for name in manifest.pop("split_names")],
                layouts={int(n): [(layout(a), layout(b)) for a, b in pairs] for n, pairs in layouts.items()},
                tables={int(n): {name: frame(at) for name, at in each.items()} for n, each in tables.items()},
                **manifest,
            )


class CheckpointFolder:
    """A job's folder, locked against other processes while it is open."""

    def __init__(self, folder: Path | str) -> None:
        if "://" in str(folder):
            raise WakelineError(f"checkpoints: the local engine keeps them in a local folder, and not in {folder}.")
        self.folder = Path(folder)
        self._file = self.folder / "checkpoint.zip"

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        self._lock = FileLock(self.folder / "lock", blocking=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise WakelineError(
                f"{self.folder}: another process is running on these checkpoints. Stop it first."
            ) from None
        except OSError as error:
            raise WakelineError(f"{self.folder}: cannot keep checkpoints there: {error.strerror}.") from error
        return self

    def __exit__(self, *failure: object) -> None:
        self._lock.release()

    def load(self) -> Checkpoint | None:
        return self._decoded(self._file, self._file) if self._file.exists() else None

    @staticmethod
    def _decoded(file: IO[bytes] | Path, name: object) -> Checkpoint:
        try:
            return Checkpoint.load(file)
        except (zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError, *_DAMAGE) as error:
            raise WakelineError(
                f"{name} is damaged ({first_line(error)}). Put back a copy, or remove the checkpoints and "
                "the job's output to start again."
            ) from error

    def save(self, checkpoint: Checkpoint) -> None:
        """Written whole, synced and renamed, so a crash leaves either this checkpoint or the one before."""
        unfinished = self._file.with_suffix(".tmp")
        try:
            with unfinished.open("wb") as file:
                checkpoint.dump(file)
                file.flush()
                os.fsync(file.fileno())
            os.replace(unfinished, self._file)
            sync_folder(str(self.folder))
        except OSError as error:
            unfinished.unlink(missing_ok=True)
            raise WakelineError(
                f"{self.folder}: cannot write a checkpoint: {error.strerror}. Put that right and run the job again."
            ) from error


_DAMAGE = (OSError, KeyError, TypeError, ValueError, EOFError, NotImplementedError, RuntimeError)
