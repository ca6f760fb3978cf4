"""Files as a sink: one file, or a folder of parts.

Rows go to parts in a hidden staging folder. A prepared part is a complete file, and committing it is a rename: into
the output folder, or, for a single file, to a name that `finish` will pick up.
"""

import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import IO, Any, Literal

import polars as pl
from pydantic import model_validator

from wakeline.connectors.storage import Located, explained
from wakeline.contracts.sink import Destination, Sink, Token, Writer
from wakeline.errors import WakelineError
from wakeline.formats.file_writers import WRITERS, FileWriter

_SAME_AS = {"ndjson": "jsonl", "pq": "parquet", "geoparquet": "parquet", "htm": "html"}
_OPEN, _WHOLE = "open", "whole"
_PREPARED, _COMMITTED = ".prepared", ".committed"
_UNRESUMABLE = "once-"


class FileSink(Located, Sink):
    """A path that ends with a slash, or is a folder already, gets parts. Any other is a single file."""

    format: Literal["parquet", "csv", "jsonl", "json", "geojson", "html"] | None = None
    """The format, if the extension does not tell it. A folder's parts are Parquet unless this says otherwise."""

    @classmethod
    def parse_address(cls, address: str) -> dict[str, Any]:
        given = super().parse_address(address)
        if os.path.isdir(os.path.expanduser(given["path"])):
            given["path"] = given["path"].rstrip("/") + "/"
        return given

    @model_validator(mode="after")
    def _check_format(self) -> Any:
        if self._kind not in WRITERS or (self._compressed and self._kind in ("parquet", "html")):
            raise WakelineError(
                f"{self}: the name does not tell a format that can be written. End it with .parquet, .csv, .jsonl,"
                " .json, .geojson or .html, or with / for a folder."
            )
        if self._kind == "html" and not self.ordered:
            raise WakelineError(f"{self}: a report is one file. Name it, as in report.html.")
        return self

    @property
    def ordered(self) -> bool:
        return not self.path.endswith("/")

    @property
    def _compressed(self) -> bool:
        return self.path.lower().endswith(".gz")

    @property
    def _kind(self) -> str:
        extension = posixpath.splitext(self.path.lower().removesuffix(".gz"))[1][1:] if self.ordered else "parquet"
        return self.format or _SAME_AS.get(extension, extension)

    def start(self, destination: Destination) -> None:
        store, staging = self.store, self._staging(destination)
        with self._writing():
            try:
                WRITERS[self._kind].check(destination.schema)
            except WakelineError as error:
                raise WakelineError(f"{self}: {error}.") from error
            if self.ordered:
                self._check_file(destination, staging)
            else:
                self._check_folder(destination)
            for name in store.files_under(staging):
                if name.endswith(_PREPARED) or name == _WHOLE:
                    store.remove(f"{staging}/{name}")
            self._clear_dead_stagings(staging)
            store.write(f"{staging}/{_OPEN}").close()
            store.sync(f"{staging}/{_OPEN}")

    def open(self, destination: Destination, writer: str) -> Writer:
        """Parts are numbered on from all earlier ones, so their names are in the order of writing."""
        staging = self._staging(destination)
        with self._writing():
            names = self.store.files_under(staging) + ([] if self.ordered else self._parts())
        numbers = [int(name.split("-")[1]) for name in names if name.startswith("part-")]
        return _PartWriter(self, destination, writer, max(numbers, default=-1) + 1)

    def commit(self, destination: Destination, token: Token) -> None:
        staged = f"{self._staging(destination)}/{token}"
        with self._writing():
            if self.store.stamp(staged + _PREPARED):
                target = staged + _COMMITTED if self.ordered else f"{self.path}{token}.{self._kind}"
                with suppress(FileNotFoundError):  # committed at this moment by another process
                    self.store.move(staged + _PREPARED, target)
                if self.store.stamp(staged + _PREPARED):
                    raise WakelineError(f"{self}: the folder has gone. Make it again, and run the job again.")

    def finish(self, destination: Destination) -> None:
        """Each step leaves the staging folder so that a repeat goes on from there."""
        store, staging = self.store, self._staging(destination)
        whole = f"{staging}/{_WHOLE}"
        with self._writing():
            if store.stamp(f"{staging}/{_OPEN}"):
                if not store.stamp(whole) and (self.ordered or not self._parts()):
                    self._assemble(destination, staging)
                store.remove(f"{staging}/{_OPEN}")
            elif not destination.checkpointed and self.ordered and not (store.stamp(whole) or store.stamp(self.path)):
                raise WakelineError(f"{self}: its staged rows were removed while the job ran. Run it again.")
            if store.stamp(whole):
                empty_part = f"{self.path}part-{0:09d}-{destination.job}-empty.{self._kind}"  # it has the columns
                store.move(whole, self.path if self.ordered else empty_part)
            store.remove(staging)

    def abandon(self, destination: Destination) -> None:
        with self._writing():
            self.store.remove(self._staging(destination))

    def _writing(self) -> Any:
        return explained(self.path, "write")

    def _staging(self, destination: Destination) -> str:
        kind = "" if destination.checkpointed else _UNRESUMABLE
        return f"{self.store.beside(self.path)}.wakeline-{kind}{destination.job}"

    def _clear_dead_stagings(self, staging: str) -> None:
        """Those of killed jobs that wrote here and cannot resume."""
        for other in self.store.folders_like(f"{self.store.beside(self.path)}.wakeline-{_UNRESUMABLE}"):
            if other != staging:
                self.store.remove(other)

    def _parts(self) -> list[str]:
        names = self.store.files_under(self.path, deep=False)
        return [name for name in names if name.endswith(f".{self._kind}") and not name.startswith(".")]

    def _check_file(self, destination: Destination, staging: str) -> None:
        local = self.store.local(self.path)
        if local and os.path.exists(local) and not (os.path.isfile(local) and os.access(local, os.W_OK)):
            raise WakelineError(f"{self}: it is not a file that can be replaced. Name another, or - for a pipe.")
        if destination.resumed and not self.store.stamp(f"{staging}/{_OPEN}"):
            raise WakelineError(
                f"{self}: the rows staged in {staging} are gone, so the job cannot resume."
                " Delete its checkpoints to start again."
            )

    def _check_folder(self, destination: Destination) -> None:
        if foreign := [name for name in self._parts() if f"-{destination.job}-" not in name]:
            raise WakelineError(f"{self}: it holds another job's parts ({foreign[0]}). Empty it, or name a new folder.")
        if local := self.store.local(self.path):
            os.makedirs(local, exist_ok=True)

    def _assemble(self, destination: Destination, staging: str) -> None:
        store = self.store
        parts = [f"{staging}/{name}" for name in store.files_under(staging) if name.endswith(_COMMITTED)]
        rows = parts[0] if len(parts) == 1 else f"{staging}/joined{_PREPARED}"
        if len(parts) != 1:
            with store.write(rows) as file:
                writer = self._file_writer(file, destination)
                for part in parts:
                    with store.read(part) as earlier:
                        writer.copy(earlier)
                writer.end()
        if self._kind == "html":
            rows = self._report(rows, destination)
        store.sync(rows)
        store.move(rows, f"{staging}/{_WHOLE}")

    def _report(self, rows: str, destination: Destination) -> str:
        page = f"{posixpath.dirname(rows)}/report{_PREPARED}"
        with TemporaryDirectory() as folder, self.store.read(rows) as stored:
            drawn = Path(folder, posixpath.basename(self.path))
            table = pl.scan_parquet(self.store.local(rows) or stored.read(), glob=False, hive_partitioning=False)
            resolve_name("wakeline.server.report:write_report")(table, drawn, destination)
            with drawn.open("rb") as text, self.store.write(page) as file:
                shutil.copyfileobj(text, file)
        return page

    def _file_writer(self, file: IO[bytes], destination: Destination) -> FileWriter:
        return WRITERS[self._kind](file, destination.schema, self._compressed)


class _PartWriter(Writer):
    """Its token is the name of the part that `prepare` completed."""

    def __init__(self, sink: FileSink, destination: Destination, name: str, number: int) -> None:
        self._sink, self._destination, self._name, self._number = sink, destination, name, number
        self._staging = sink._staging(destination)
        self._open: tuple[IO[bytes], FileWriter] | None = None

    @property
    def _part(self) -> str:
        return f"part-{self._number:09d}-{self._destination.job}-{self._name}"

    @contextmanager
    def _at_path(self) -> Iterator[str]:
        with self._sink._writing():
            yield f"{self._staging}/{self._part}{_PREPARED}"

    def write(self, batch: pl.DataFrame) -> None:
        with self._at_path() as path:
            if self._open is None:
                file = self._sink.store.write(path)
                self._open = file, self._sink._file_writer(file, self._destination)
            self._open[1].write(batch)

    def prepare(self) -> Token:
        if self._open is None:
            return None
        (file, writer), self._open, token = self._open, None, self._part
        with self._at_path() as path:
            with file:
                writer.end()
            self._sink.store.sync(path)
            if not self._sink.store.stamp(f"{self._staging}/{_OPEN}"):
                raise WakelineError(f"{self._sink}: its staged rows were removed while the job ran. Run it again.")
        self._number += 1
        return token

    def close(self) -> None:
        if self._open:
            (file, writer), self._open = self._open, None
            with suppress(OSError, ValueError), file:
                writer.end()
