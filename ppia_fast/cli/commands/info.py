"""Show the versions, cores, memory and GPUs that ppia-fast finds."""

import argparse

WORKFLOW = "info"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no arguments of its own."""
