"""The programs that start the server: a table for each, and its events as moments."""
