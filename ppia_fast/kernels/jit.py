"""The one way in which this package compiles Numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. The flags that assume finite values are left out.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "nsz", "contract"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile on first use, and cache between runs where a folder is writable.

    The cache misses edits to callees in other files, so keep a kernel beside those it calls.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)
