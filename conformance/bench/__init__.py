"""The benchmark: `make bench` and `make bench-scale`. It needs Linux, for /proc."""
