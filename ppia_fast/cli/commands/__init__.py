"""One module per command, named after it.

A module's docstring is its help, `add_arguments(parser)` declares its arguments, and `WORKFLOW`
names the function of `ppia_fast` that receives them as keywords, along with `progress`. Options
that the user leaves out are not passed, so their defaults are the workflow's.
"""
