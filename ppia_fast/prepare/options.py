"""Names and defaults that the command line needs without loading NumPy."""

METHODS = ("auto", "none", "log2", "logcpm", "rank")
MIN_DETECTED = 0.5
PAPER_ENTROPY = 1.5
