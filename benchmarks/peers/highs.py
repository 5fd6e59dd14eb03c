"""Each of HiGHS's solvers on the whole program."""

from functools import partial

import highspy

from benchmarks.baselines import whole_lp
from benchmarks.formulation import Problem
from benchmarks.peers import Run

# An objective needs no vertex, and the features are already scaled.
_FASTER = {"run_crossover": "off", "simplex_scale_strategy": 0}


def _job(solver: str, problem: Problem, tolerance: float) -> Run:
    # Asked for a solver that it lacks, HiGHS keeps its default, which would be timed instead.
    probe = highspy.Highs()
    probe.setOptionValue("output_flag", False)
    if probe.setOptionValue("solver", solver) != highspy.HighsStatus.kOk:
        raise NotImplementedError(f"this build of HiGHS lacks {solver}; try highspy[extras]")
    return lambda: whole_lp(problem, solver=solver, kkt_tolerance=tolerance, **_FASTER)


simplex, ipx, hipo, pdlp = (partial(_job, name) for name in ("simplex", "ipx", "hipo", "pdlp"))
