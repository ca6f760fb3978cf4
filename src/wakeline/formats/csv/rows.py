"""Finds the good rows in CSV, and writes their wanted cells in a form that needs no quotes, for Polars to parse.

On its own, Polars fails a whole block for one long row or stray quote, pads a short row, and gives no line numbers.
"""

import numpy as np

from wakeline.formats.messages import LONGEST_LINE
from wakeline.kernel import Array, borrowing, borrowing_inlined

CELL_END, ROW_END = 0x1F, 0x1E
ROW, NO_ROW, TOO_FEW, TOO_MANY, BAD_QUOTE, CONTROL, UNFINISHED = range(7)
FAULTS = {TOO_FEW: "too few fields", TOO_MANY: "too many fields", BAD_QUOTE: "bad quotes", CONTROL: "control character"}

_FEED, _RETURN, _SPACE, _QUOTE = b'\n\r "'


@borrowing
def tidy(data: Array, separator: int, wanted: Array, joined: Array, out: Array, verdicts: Array) -> int:
    """Write the `wanted` cells of each good row to `out`, give each line a verdict, and return the bytes written.

    A quoted cell may go on past the end of a line that is `joined`. If the last line is, a row that is still open
    there is UNFINISHED. A bad row costs only its first line, so a stray quote cannot swallow the rows after it.
    """
    at, written, line = 0, 0, 0
    while at < len(data):
        verdict, end, filled, breaks = _row(data, at, separator, wanted, joined, line, out, written)
        verdicts[line] = verdict
        if verdict == UNFINISHED:
            break
        if verdict == ROW:
            at, written, line = end, filled, line + breaks + 1
            continue
        while data[at] != _FEED:
            at += 1
        at, line = at + 1, line + 1
    return written


@borrowing_inlined
def _row(
    data: Array, start: int, separator: int, wanted: Array, joined: Array, line: int, out: Array, written: int
) -> tuple[int, int, int, int]:
    at, cell, breaks, blank = start, 0, 0, True
    while True:
        first, opening = written, at
        while data[np.uint64(opening)] == _SPACE and separator != _SPACE:
            opening += 1
        if data[np.uint64(opening)] == _QUOTE:
            verdict, at, written, breaks = _quoted(data, opening + 1, start, joined, line, breaks, out, written)
            while verdict == ROW and data[at] != separator and data[at] != _FEED:
                verdict, at = ROW if data[at] == _SPACE or data[at] == _RETURN else BAD_QUOTE, at + 1
            if verdict != ROW:
                return verdict, 0, 0, 0
        else:
            while data[np.uint64(at)] != separator and data[np.uint64(at)] != _FEED:
                if data[np.uint64(at)] | 1 == CELL_END:
                    return CONTROL, 0, 0, 0
                out[np.uint64(written)] = data[np.uint64(at)]
                at, written = at + 1, written + 1
            while written > first and out[np.uint64(written - 1)] == _RETURN:
                written -= 1
        empty = written == first or (opening >= at - 1 and out[np.uint64(written - 1)] == _SPACE)
        blank = blank and empty
        if cell >= len(wanted) and not empty:
            return TOO_MANY, 0, 0, 0
        if cell < len(wanted) and wanted[np.uint64(cell)]:
            out[np.uint64(written)] = CELL_END
            written += 1
        else:
            written = first
        at, cell = at + 1, cell + 1
        if data[np.uint64(at - 1)] == _FEED:
            break
    if blank or cell < len(wanted):
        return NO_ROW if blank else TOO_FEW, 0, 0, 0
    out[written] = ROW_END
    return ROW, at, written + 1, breaks


@borrowing_inlined
def _quoted(
    data: Array, at: int, start: int, joined: Array, line: int, breaks: int, out: Array, written: int
) -> tuple[int, int, int, int]:
    while True:
        byte = data[np.uint64(at)]
        at += 1
        if byte == _QUOTE:
            if data[np.uint64(at)] != _QUOTE:
                return ROW, at, written, breaks
            at += 1
        elif byte == _FEED:
            if not joined[line + breaks] or at - start > LONGEST_LINE:
                return BAD_QUOTE, 0, 0, 0
            if at == len(data):
                return UNFINISHED, 0, 0, 0
            breaks += 1
        elif byte | 1 == CELL_END:
            return CONTROL, 0, 0, 0
        out[np.uint64(written)] = byte
        written += 1
