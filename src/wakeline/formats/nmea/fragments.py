"""AIS messages that take several sentences, put together again."""

from typing import Any, NamedTuple

import numpy as np

from wakeline.contracts.operator import Rejects
from wakeline.formats.messages import Lines, unparsed
from wakeline.formats.nmea.sentences import Kind
from wakeline.kernel import Array

PATIENCE = 1000
"""The lines within which a message has to be complete."""
_LONGEST_FRAGMENT = 1000


class _Message(NamedTuple):
    """The fragments so far. `line`, `position` and `text` are the first one's."""

    line: int
    position: int
    text: str
    stamp: int
    parts: int
    payload: str


class Fragments:
    def __init__(self, saved: Any = None) -> None:
        lines, unfinished = saved or [0, []]
        self._lines: int = lines
        self._unfinished = {group: _Message(*message) for group, *message in unfinished}

    def save(self) -> Any:
        return [self._lines, [[group, *message] for group, message in self._unfinished.items()]]

    def join(self, lines: Lines, sentences: Array) -> tuple[bytes, list[Rejects]]:
        """Gives the lines' bytes with the joined payloads appended, and points each last fragment at its payload."""
        content, size, abandoned = [lines.data], len(lines.data), list[_Message]()
        rows = np.flatnonzero(sentences["kind"] == Kind.FRAGMENT)
        fields = sentences[rows][["start", "end", "stamp", "part", "parts", "group"]].tolist()
        for row, (start, end, stamp, part, parts, group) in zip(rows.tolist(), fields, strict=True):
            line, payload = self._lines + row, _text(lines.data, start, end)
            so_far = self._unfinished.pop(group, None)
            if so_far and so_far.parts + 1 == part and line - so_far.line <= PATIENCE:
                message = so_far._replace(stamp=so_far.stamp or stamp, parts=part, payload=so_far.payload + payload)
            else:
                abandoned += [so_far] if so_far else []
                text = _text(lines.data, lines.starts[row], lines.starts[row + 1])
                message = _Message(line, int(lines.positions[row]), text, stamp, 1, payload)
            if message.parts != part:
                abandoned.append(message)
            elif part < parts:
                self._unfinished[group] = message
            else:
                content.append(message.payload.encode())
                kind, start, size = Kind.WHOLE if message.payload else Kind.EMPTY, size, size + len(message.payload)
                sentences[row] = (kind, start, size, message.stamp, 0, 0, 1, 1, 0)
        self._lines += len(lines)
        stale = [group for group, message in self._unfinished.items() if self._lines - message.line > PATIENCE]
        return b"".join(content), _set_aside(abandoned + [self._unfinished.pop(group) for group in stale])

    def abandon(self) -> list[Rejects]:
        abandoned, self._unfinished = list(self._unfinished.values()), {}
        return _set_aside(abandoned)


def _text(data: bytes, start: int, end: int) -> str:
    return data[start : min(end, start + _LONGEST_FRAGMENT)].decode(errors="ignore")


def _set_aside(messages: list[_Message]) -> list[Rejects]:
    texts, positions = [each.text.encode() for each in messages], [each.position for each in messages]
    return unparsed("incomplete message", texts, positions)
