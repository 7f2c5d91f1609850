"""The subcommands: each is `run_<name>(arguments, settings)` that returns the exit code."""
