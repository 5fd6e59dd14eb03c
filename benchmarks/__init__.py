"""The benchmarks of ppia-fast. See docs/benchmarks.md."""
