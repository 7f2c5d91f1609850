"""The default store: one SQLite file, or the same tables in memory."""
