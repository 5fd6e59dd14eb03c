"""Large tab-separated tables, written in seconds where pandas would take minutes."""

from pathlib import Path

import numpy as np

_ROWS_AT_ONCE = 100


def write_table(path: Path, values: np.ndarray, corner: str, rows: str, columns: str) -> None:
    """Write values from 0 to 99 with three decimals. `rows` and `columns` prefix the names."""
    cells = np.array([f"\t{number / 1000:.3f}" for number in range(100_000)], dtype="S7")
    with path.open("wb") as file:
        file.write("\t".join([corner, *(f"{columns}{i}" for i in range(values.shape[1]))]).encode())
        for start in range(0, len(values), _ROWS_AT_ONCE):
            block = cells[np.rint(values[start : start + _ROWS_AT_ONCE] * 1000).astype(np.int32)]
            for row, line in enumerate(block, start):
                file.write(f"\n{rows}{row}".encode() + line.tobytes().replace(b"\0", b""))
        file.write(b"\n")


def write_cohort(folder: Path, X: np.ndarray, y: np.ndarray, edges: np.ndarray) -> None:
    """Write a simulated cohort as `expression.tsv`, `labels.tsv` and `network.tsv`."""
    write_table(folder / "expression.tsv", X.T, "gene", "G", "S")
    labels = "".join(f"S{sample}\tclass {label}\n" for sample, label in enumerate(y))
    (folder / "labels.tsv").write_text("sample\tlabel\n" + labels)
    (folder / "network.tsv").write_text("".join(f"G{a}\tG{b}\n" for a, b in edges))
