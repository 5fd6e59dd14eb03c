"""One function per command. Each returns a result, and writes files only when given `out`."""
