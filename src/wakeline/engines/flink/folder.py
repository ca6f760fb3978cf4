"""A Flink job's checkpoints: Flink's own files, and beside them the client's note of the last that it has committed."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Self

from wakeline.checkpoints.folder import CheckpointFolder
from wakeline.checkpoints.stored import Checkpoint
from wakeline.connectors.files.storage import S3, Located, explained
from wakeline.errors import WakelineError

_FLINKS_OWN = re.compile(r"[0-9a-f]{32}|savepoint-[0-9a-f-]+")


class FlinkFolder(CheckpointFolder):
    """On a disk that every machine of the cluster has under the same path."""

    locked = True

    def __init__(self, folder: Path | str) -> None:
        if "://" in str(folder):
            raise WakelineError(f"checkpoints: give a folder or an s3:// address, and not {folder}.")
        super().__init__(folder)
        self._place = Located.checked(path=str(self.folder.absolute()))

    @property
    def flink_folder(self) -> str:
        """Flink takes the path in an address as it is written, with no escapes."""
        return f"file:///{self.folder.absolute().as_posix().lstrip('/')}/flink"

    def keep_only(self, names: Collection[str]) -> None:
        """Remove the other savepoints, and the checkpoints of the other Flink jobs."""
        with explained(self._place.path, "tidy"):
            for name in self._flink_entries():
                if name not in names and _FLINKS_OWN.fullmatch(name):
                    self._place.store.remove(f"{self._place.path}/flink/{name}")

    def _flink_entries(self) -> set[str]:
        return {path.name for path in self.folder.glob("flink/*")}


class S3Folder(FlinkFolder):
    """S3 has no locks. An object appears whole or not at all."""

    locked = False

    def __init__(self, address: str) -> None:
        if "?" in address:
            raise WakelineError("checkpoints: Flink cannot be given an address's options. Use the AWS_* variables.")
        self._place = Located.from_address(address.rstrip("/"))
        self._object = f"{self._place.path}/checkpoint.zip"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        pass

    @property
    def flink_folder(self) -> str:
        return f"{self._place.path}/flink"

    def load(self) -> Checkpoint | None:
        with explained(self._object, "read"):
            if not self._place.store.stamp(self._object):
                return None
            with self._place.store.read(self._object) as file:
                content = file.read()
        return self._decoded(io.BytesIO(content), self._object)

    def save(self, checkpoint: Checkpoint) -> None:
        checkpoint.dump(content := io.BytesIO())
        with explained(self._object, "write"), self._place.store.write(self._object) as file:
            file.write(content.getvalue())

    def _flink_entries(self) -> set[str]:
        return {path.partition("/")[0] for path in self._place.store.files_under(self.flink_folder)}


def folder_at(address: Path | str) -> FlinkFolder:
    return S3Folder(str(address)) if str(address).lower().startswith(S3) else FlinkFolder(address)
