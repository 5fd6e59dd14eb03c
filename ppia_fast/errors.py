"""Every error that ppia-fast raises on purpose. Programs can rely on `code` and `exit_status`."""


class PpiaError(Exception):
    """The root of the family."""

    code = "failed"
    exit_status = 1


class UsageError(PpiaError, ValueError):
    """Something that the caller can put right."""

    code = "bad_usage"
    exit_status = 2


class InputError(UsageError):
    """A file, table or array cannot be used as it is."""

    code = "bad_input"


class SettingsError(UsageError):
    """An option has an impossible value, or two options contradict each other."""

    code = "bad_settings"


class UnboundedError(SettingsError):
    """`alpha / C` is so large that the linear program has no optimum."""

    code = "unbounded"


class EmptyPanelError(SettingsError):
    """The optimum selects no feature."""

    code = "empty_panel"


class TooLargeError(UsageError):
    """The job is past a size limit, or would not fit in memory."""

    code = "too_large"


class DeviceError(UsageError):
    """The requested GPU cannot be used."""

    code = "no_device"


class OutputExistsError(UsageError):
    """Writing would replace an earlier result, and `overwrite` is not set."""

    code = "output_exists"


class OutputError(PpiaError):
    """The result could not be written."""

    code = "write_failed"


class SolverError(PpiaError):
    """No answer could be certified."""

    code = "not_certified"


class CancelledError(PpiaError):
    """The progress callback asked to stop."""

    code = "cancelled"
