"""The folder of results: `results.json`, and the tables and the plot made from it."""

import json
from pathlib import Path
from typing import Any

from benchmarks.plot import plot_scaling
from benchmarks.sections import SECTIONS

FORMAT_VERSION = 1


def save_section(folder: Path, name: str, record: dict[str, Any]) -> None:
    """Replace one section's record, and keep those of the others as they were rendered."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "results.json"
    known = json.loads(path.read_text("utf-8"))["sections"] if path.exists() else {}
    known[name] = record
    records = {section: known[section] for section in SECTIONS if section in known}
    text = json.dumps({"format_version": FORMAT_VERSION, "sections": records}, indent=1)
    path.write_text(text + "\n", "utf-8")
    (folder / "results.md").write_text(_markdown(records), "utf-8")
    if name == "scaling":
        plot_scaling(record["rows"], _hardware(record["machine"]), folder / "scaling.png")


def _markdown(records: dict[str, Any]) -> str:
    """Sections may come from different runs, so the conditions are stated when they change."""
    parts, stated = [], None
    for name, record in records.items():
        if (conditions := _conditions(record)) != stated:
            parts.append(stated := conditions)
        parts += [f"### {SECTIONS[name].TITLE}", record["markdown"]]
    return "\n\n".join(parts) + "\n"


def _conditions(record: dict[str, Any]) -> str:
    machine = record["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    command = "python -m benchmarks" + (" --quick" if record["plan"]["quick"] else "")
    return f"Measured by `{command}` on {_hardware(machine)}.\nVersions: {versions}."


def _hardware(machine: dict[str, Any]) -> str:
    return (
        f"{machine['cores']} cores of {machine['processor']}, "
        f"{machine['memory_bytes'] / 1e9:.0f} GB of memory, {machine['system']}"
    )
