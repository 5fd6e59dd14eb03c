"""Passes over a large matrix in pieces, so that no temporary is as large as the matrix."""

from collections.abc import Iterator

_BLOCK_VALUES = 2**20


def blocks(length: int, across: int) -> Iterator[slice]:
    """Slices of an axis of `length`, each holding about a million values with the other axis."""
    step = max(1, _BLOCK_VALUES // max(across, 1))
    return (slice(start, start + step) for start in range(0, length, step))
