"""The `thinkserver` command. Only this package configures logging and signals."""

import gc

# Loading makes no garbage, and a request's objects die with it. This stands before any import,
# since collections at the usual threshold would add several milliseconds to each start.
gc.set_threshold(30_000)
