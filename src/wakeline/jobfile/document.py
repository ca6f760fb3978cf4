"""A YAML document whose parts remember their line."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

import yaml

from wakeline.errors import WakelineError, suggest

MOST_BYTES = 1 << 20
MOST_NESTING = 32
MOST_VALUES = 100_000
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class Part:
    file: str
    node: yaml.Node

    @classmethod
    def read(cls, path: Path | str) -> "Part":
        try:
            with open(path, "rb") as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise WakelineError(f"{path}: a job file is at most 1 MiB. Check that this is one.")
            node = yaml.compose(content, yaml.SafeLoader)
        except OSError as error:
            raise WakelineError(f"{path}: {error.strerror}. Give the path of a YAML job file.") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise WakelineError(f"{path}, line {line}: this is not valid YAML: {error.problem}.") from error
        except (yaml.YAMLError, RecursionError) as error:
            raise WakelineError(f"{path}: this is not a YAML job file. Save it as UTF-8 text.") from error
        if node is None:
            raise WakelineError(f"{path}: it is empty. A job has `sources` and `streams`.")
        document = cls(str(path), node)
        document._refuse_sprawl()
        return document

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def fail(self, message: str) -> NoReturn:
        raise WakelineError(f"{self.file}, line {self.node.start_mark.line + 1}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this part's line on an error that has none."""
        try:
            yield
        except WakelineError as error:
            if str(error).startswith(f"{self.file}, line "):
                raise
            self.fail(str(error))

    def mapping(self, known: Collection[str] | None = None, required: Collection[str] = ()) -> dict[str, "Part"]:
        """Names are taken as they are written, so that `on` is not read as true."""
        if not self.is_mapping:
            self.fail("expected `name: value` entries here.")
        parts: dict[str, Part] = {}
        for key, value in self.node.value:
            name = Part(self.file, key)
            if not isinstance(key.value, str) or key.value in parts:
                name.fail(f"'{key.value}' is here twice." if isinstance(key.value, str) else "expected a name here.")
            if known is not None and key.value not in known:
                name.fail(f"'{key.value}' does not belong here. {suggest(key.value, known)}")
            parts[key.value] = Part(self.file, value)
        for missing in (name for name in required if name not in parts):
            self.fail(f"`{missing}` is missing.")
        return parts

    def items(self) -> list["Part"]:
        """A list's items. Anything else is a list of one."""
        return [Part(self.file, node) for node in self.node.value] if self.is_list else [self]

    def text(self) -> str:
        if self.is_mapping or self.is_list:
            self.fail("expected one piece of text here.")
        return _VARIABLE.sub(self._from_environment, self.node.value)

    def truth(self) -> bool:
        if (truth := yaml.SafeLoader.bool_values.get(self.text().lower())) is None:
            self.fail(f"expected true or false here, and not '{self.text()}'.")
        return bool(truth)

    def value(self) -> Any:
        if self.is_mapping:
            return {name: part.value() for name, part in self.mapping().items()}
        if self.is_list:
            return [part.value() for part in self.items()]
        kind = self.node.tag.rpartition(":")[2]
        if kind not in ("str", "int", "float", "bool", "null", "timestamp", "value"):
            self.fail(f"the tag {self.node.tag} is not allowed.")
        # YAML 1.1 would read the id 007 as octal, 10:30 as 630, and Norway's NO as false.
        if kind == "null" or re.fullmatch(r"true|false|-?(0|[1-9][\d_]*)(\.\d+(e[+-]\d+)?)?", self.node.value, re.I):
            return self.text() if kind == "str" else yaml.safe_load(self.node.value.lower())
        return self.text()

    def _from_environment(self, found: re.Match[str]) -> str:
        value = os.environ.get(found[1], found[2])
        if value is None:
            self.fail(f"the environment variable {found[1]} is not set. Set it, or write ${{{found[1]}:-default}}.")
        before, after = found.string[: found.start()], found.string[found.end() :]
        # A password or an option in a URL may hold any character.
        return quote(value, safe="") if "://" in before and ("?" in before or "@" in after) else value

    def _refuse_sprawl(self) -> None:
        """Aliases let a few lines stand for billions of values."""
        level, count = [self.node], 0
        for _ in range(MOST_NESTING):
            inner = [node.value for node in level if isinstance(node, yaml.CollectionNode)]
            if (count := count + sum(map(len, inner))) > MOST_VALUES:
                break
            level = [each[1] if isinstance(each, tuple) else each for values in inner for each in values]
        if level:
            self.fail(f"a job file holds at most {MOST_VALUES:,} values, nested at most {MOST_NESTING} deep.")
