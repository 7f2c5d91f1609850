"""The programs that start the server: what each wants in its settings, and how its hooks talk."""
