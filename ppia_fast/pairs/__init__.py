"""Boolean rules on interacting genes: "if SRC is high and CAV1 is low, then cancer"."""
