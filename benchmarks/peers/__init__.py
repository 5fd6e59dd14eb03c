"""Jobs for `isolation.run_isolated` that solve a `Problem`, each from the arrays onwards.

A job takes the problem and a tolerance, and returns the function to time, which returns the
objective. This file imports nothing, because highspy and OR-Tools cannot share a process.
"""

from collections.abc import Callable

Run = Callable[[], float]
