"""Run one command, and turn its outcome into an exit status."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ppia_fast
from ppia_fast.cli.console import JsonConsole, TextConsole
from ppia_fast.cli.parser import build_parser
from ppia_fast.errors import CancelledError, OutputError, PpiaError
from ppia_fast.workflows.result import Result

Console = JsonConsole | TextConsole
Workflow = Callable[..., Result]


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, run the process's own command line."""
    load = _load_for_good if argv is None else partial(getattr, ppia_fast)
    argv = list(sys.argv[1:] if argv is None else argv)
    # Chosen before parsing, so that a mistyped option is reported as JSON too.
    console = JsonConsole() if "--json" in argv else TextConsole()
    bug = None
    try:
        arguments = vars(build_parser().parse_args(argv or ["--help"]))
        _show(console, _run(console, load, arguments), arguments.get("out"))
        return 0
    except PpiaError as raised:
        error = raised
    except KeyboardInterrupt:
        error = CancelledError("Interrupted.")
    except MemoryError:
        error = PpiaError("Out of memory.")
    except Exception as raised:
        error, bug = PpiaError(f"Unexpected {type(raised).__name__}: {raised}"), raised
    console.error(error, bug)
    return error.exit_status


def _load_for_good(name: str) -> Workflow:
    """Import a workflow, and keep the garbage collector away from what lasts until the exit.

    Scanning the libraries as they load, and again at the exit, took a third of a short run.
    """
    gc.disable()
    workflow = getattr(ppia_fast, name)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    return workflow


def _run(console: Console, load: Callable[[str], Workflow], arguments: dict[str, Any]) -> Result:
    arguments.pop("json", None)
    progress = None if arguments.pop("quiet", False) else console.progress
    with console.working():
        workflow = load(arguments.pop("workflow"))
        return workflow(**arguments, progress=progress)


def _show(console: Console, result: Result, out: str | None) -> None:
    try:
        console.result(result, out)
    except OSError as error:
        # Python flushes again on exit, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` may stop early.
            raise OutputError(f"Cannot write to standard output: {error.strerror}.") from error
