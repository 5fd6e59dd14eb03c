"""Cells of text to numbers, with a decimal point or a decimal comma."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ppia_fast.errors import InputError
from ppia_fast.io.cells import MISSING
from ppia_fast.wording import examples

_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_PADDING = ' "\xa0'
_ENOUGH_TO_JUDGE = 20


class NumberReader:
    """Converts the blocks of one table, which must keep to one decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._mark: str | None = None

    def read(self, cells: pa.Array, place: Callable[[int], str]) -> np.ndarray:
        """Missing cells become NaN. `place` says where a cell is, for a message."""
        if self._mark is None:
            self._mark = self._find_mark(cells, place)
        if self._mark != ",":
            try:
                return cells.cast(pa.float64()).to_numpy()
            except pa.ArrowInvalid:
                pass
        text = pc.utf8_trim(cells, _PADDING)
        text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)
        if self._mark == ",":
            if (index := pc.index(pc.match_substring(text, "."), True).as_py()) >= 0:
                raise InputError(
                    f"{place(index)}: {examples([text[index]])} has a point, but other numbers "
                    "have a decimal comma. Use one decimal mark and no thousands separator."
                )
            text = pc.replace_substring(text, ",", ".")
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        try:
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            index = pc.index(pc.match_substring_regex(text, _PLAIN_NUMBER), False).as_py()
            raise InputError(
                f"{place(index)}: {examples([cells[index]])} is not a plain number. Correct it, "
                "or leave the cell empty if the value is missing."
            ) from None

    def _find_mark(self, cells: pa.Array, place: Callable[[int], str]) -> str | None:
        """None while the table has shown only whole numbers."""
        characters = cells.buffers()[2].to_pybytes()
        mark = next((mark for mark in ",." if mark.encode() in characters), None)
        if mark is None:
            return None
        first = pc.index(pc.match_substring(cells, mark), True).as_py()
        sample = pc.utf8_trim(cells.slice(max(first - 10_000, 0), 20_000), _PADDING)

        def count(pattern: str) -> int:
            return int(pc.match_substring_regex(sample, pattern).true_count)

        if mark == "," and count(r"\.\d") > count(","):
            return "."
        marked = count(f"[{mark}]")
        could_be_thousands = marked == count(rf"^-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+$")
        # Three fixed decimals would give every number a mark; thousands leave small numbers bare.
        some_bare = count(r"^-?[1-9]\d{0,2}$") > 0
        if mark == ",":
            doubtful = some_bare or (marked < _ENOUGH_TO_JUDGE and self._delimiter != ";")
        else:
            doubtful = some_bare and (marked >= _ENOUGH_TO_JUDGE or self._delimiter == ";")
        if first >= 0 and could_be_thousands and doubtful:
            raise InputError(
                f"{place(first)}: {examples([cells[first]])} could have a thousands separator or "
                "a decimal mark. Save the table without thousands separators."
            )
        return mark
