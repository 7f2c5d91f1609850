"""The `thinkserver` command. Only this package configures logging and signals."""
