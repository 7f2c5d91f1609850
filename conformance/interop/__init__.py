"""thinkserver against the official Node tools and real hosts: `make interop`."""
