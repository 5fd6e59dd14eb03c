"""The argument parser, assembled from the modules in `commands`."""

import argparse
import importlib
import pkgutil
from collections.abc import Iterable
from typing import Any, NoReturn

from ppia_fast import __version__
from ppia_fast.cli import commands
from ppia_fast.errors import SettingsError


class _Formatter(argparse.HelpFormatter):
    """Keeps the usage line to the required arguments."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Any, prefix: Any = None
    ) -> None:
        super().add_usage(usage, [action for action in actions if action.required], groups, prefix)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could turn ambiguous when an option is added.
        super().__init__(
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=_Formatter,
            **settings,
        )

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ppia-fast",
        description="Find the few protein interactions and genes that separate disease classes.",
        epilog="Start with 'ppia-fast demo'. "
        "Exit status: 0 done, 2 bad input or settings, 1 any other failure.",
    )
    parser.add_argument("--version", action="version", version=f"ppia-fast {__version__}")
    _add_display_options(parser)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        command = subparsers.add_parser(
            found.name, help=description.partition("\n")[0], description=description
        )
        module.add_arguments(command)
        _add_display_options(command)
        command.set_defaults(workflow=module.WORKFLOW)
    return parser


def _add_display_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("display")
    group.add_argument(
        "--json",
        action="store_true",
        help="print the result as JSON, and progress and errors as JSON lines on standard error",
    )
    group.add_argument("--quiet", action="store_true", help="show no progress")
