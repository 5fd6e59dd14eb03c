from .calls import solve as solve
from .calls import solve_path as solve_path
from .options import ModelOptions as ModelOptions
from .panel import Panel as Panel
from .solution import Solution as Solution
from .solver import Solver as Solver
