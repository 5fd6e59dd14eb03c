"""The command line: arguments, progress and exit status. The work is in `workflows`."""

from ppia_fast.cli.run import main

__all__ = ["main"]
