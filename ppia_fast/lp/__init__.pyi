from .options import ModelOptions as ModelOptions
from .panel import Panel as Panel
from .solution import Solution as Solution
from .solver import Solver as Solver
from .solver import solve as solve
from .solver import solve_path as solve_path
