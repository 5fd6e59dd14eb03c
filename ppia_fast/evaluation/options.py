"""Names that the command line needs without loading NumPy."""

from collections.abc import Sequence

from ppia_fast.errors import SettingsError

CLASSIFIERS = ("logistic", "forest", "bayes")
GRIDS = ("relative", "paper")
PROTOCOLS = ("honest", "paper")


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise SettingsError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
