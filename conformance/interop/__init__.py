"""thinkserver against the official Node tools: `make interop`."""
