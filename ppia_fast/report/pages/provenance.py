"""What went into a run: the section that every report has."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from ppia_fast.report.document import Block, Bullets, Column, Folded, Section, tabulate

_FILES: dict[str, Column] = {
    "role": ("Input", lambda role: role.replace("_", " ")),
    "name": ("File", "{}"),
    "sha256": ("SHA-256 checksum", "{}"),
}
_SETTINGS: dict[str, Column] = {"name": ("Setting", "{}"), "value": ("Value", "{}")}


def inputs_section(record: Mapping[str, Any], notes: Sequence[str]) -> Section:
    return Section("What went in", _blocks(record, notes))


def _blocks(record: Mapping[str, Any], notes: Sequence[str]) -> Iterator[Block]:
    yield Bullets(notes)
    rows = [
        (role, PurePath(source.get("path") or "a table in memory").name, source.get("sha256"))
        for role, source in record["inputs"].items()
    ]
    # As objects, since pandas' own text type refuses a file name that is not UTF-8.
    files = pd.DataFrame(rows, columns=list(_FILES), dtype=object)
    settings = pd.DataFrame(record["settings"].items(), columns=list(_SETTINGS), dtype=object)
    tables = [tabulate(files, _FILES), tabulate(settings, _SETTINGS)]
    yield Folded("Files and settings", [table for table in tables if table.rows])
