"""Other programs are written against these arguments."""

import argparse
import inspect

import pytest

import ppia_fast
from ppia_fast.cli.parser import build_parser
from ppia_fast.errors import SettingsError

SHARED = "--gene-map m --label-column c --class a --class b --transform auto --threads 1 --seed 1"
COHORT = f"x --labels l --network n {SHARED}"
LINES = [
    "demo --out d",
    f"select {COHORT} --out d --alpha 1 --C 1 --device cpu",
    f"select {COHORT} --out d --n-features 5",
    f"evaluate {COHORT} --out d",
    f"pairs {COHORT} --out d --case a --max-p 1",
    f"predict s x {SHARED} --out d",
    "enrich s --gene-sets g --out d",
    f"export {COHORT} --out f.mps",
    "info",
]


@pytest.mark.parametrize("line", LINES)
def test_a_documented_line_becomes_a_python_call(line):
    arguments = vars(build_parser().parse_args(line.split()))
    inspect.signature(getattr(ppia_fast, arguments.pop("workflow"))).bind(**arguments)


@pytest.mark.parametrize("command", ["select", "evaluate", "pairs", "predict", "export"])
def test_every_option_is_a_keyword_of_the_workflow(command):
    [commands] = [a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)]
    parser = commands.choices[command]
    names = {action.dest for action in parser._actions} - {"help", "json", "quiet"}
    workflow = getattr(ppia_fast, parser.get_default("workflow"))
    # The first unknown keyword in the alphabet is the one that is reported.
    with pytest.raises(SettingsError, match="no option 'zzz'"):
        workflow(**dict.fromkeys(names), zzz=None)
