"""Names that the command line needs without loading NumPy."""

CLASSIFIERS = ("logistic", "forest", "bayes")
GRIDS = ("relative", "paper")
PROTOCOLS = ("honest", "paper")
