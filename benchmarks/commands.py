"""Time each command as a whole process, with its default settings and its report.

PPIA_FAST_DATA=FOLDER python -m benchmarks.commands [example] [breast] [simulated]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import markdown, problems
from benchmarks.text_tables import write_cohort
from benchmarks.timing import time_runs
from ppia_fast import load_cohort, simulate_cohort
from ppia_fast.workflows.demo import EXAMPLE

COHORTS = ("example", "breast", "simulated")
COMMANDS = ("select --dry-run", "select", "predict", "enrich", "evaluate", "pairs", "export")
SETS, GENES_IN_A_SET = 6_000, 35  # About those of the Gene Ontology's biological processes.
_BUDGET = 2.0


@dataclass(frozen=True)
class Files:
    expression: Path
    labels: Path
    network: Path
    case: str


def cohort_files(name: str, folder: Path) -> Files:
    if name == "simulated":
        files = [folder / f"{role}.tsv" for role in ("expression", "labels", "network")]
        if not files[-1].exists():
            write_cohort(folder, *simulate_cohort(10_000, 10, dtype="float32"))
        return Files(*files, "class 0")
    if name == "example":
        source, network, case = EXAMPLE, EXAMPLE / "network.tsv.gz", "Cancer"
    else:
        source, case = problems.data_folder() / "cohorts" / name, "LumA"
        network = problems.data_folder() / "networks" / "BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt"
    return Files(source / "expression.tsv.gz", source / "labels.tsv", network, case)


def write_gene_sets(path: Path, files: Files) -> None:
    genes = load_cohort(files.expression, require_labels=False).expression.columns
    draw = partial(np.random.default_rng(0).choice, genes.to_numpy(), GENES_IN_A_SET)
    path.write_text("".join("\t".join([f"set {n}", "", *draw()]) + "\n" for n in range(SETS)))


def arguments(command: str, files: Files) -> list[str | Path]:
    cohort = [files.expression, "--labels", files.labels, "--network", files.network]
    given = {
        "predict": ["select", files.expression, "--labels", files.labels],
        "enrich": ["select", "--gene-sets", "sets.gmt"],
        "pairs": [*cohort, "--case", files.case],
    }
    out = "program.mps" if command == "export" else command
    return [*command.split(), *given.get(command, cohort), "--out", out, "--overwrite", "--quiet"]


def measure(name: str, commands: list[str], folder: Path) -> Iterator[tuple[str, str]]:
    folder.mkdir(parents=True, exist_ok=True)
    files = cohort_files(name, folder)
    if "enrich" in commands:
        write_gene_sets(folder / "sets.gmt", files)
    for command in commands:
        line = [sys.executable, "-m", "ppia_fast", *arguments(command, files)]
        run = partial(subprocess.run, line, cwd=folder, capture_output=True, text=True)
        timing = time_runs(run, _BUDGET)
        failure = f" (failed: {timing.result.stderr.strip()})" if timing.result.returncode else ""
        yield command, markdown.duration(timing.seconds) + failure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", metavar="COHORT", help=f"of {COHORTS}")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--folder", type=Path, help="keep the files here, for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.cohorts or COHORTS:
            folder = (options.folder or Path(temporary)).absolute() / name
            for command, time in measure(name, options.commands, folder):
                print(f"{name:10} {command:17} {time}", flush=True)


if __name__ == "__main__":
    main()
