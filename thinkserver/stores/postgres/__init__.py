"""The store that a team shares, in PostgreSQL 14 or later."""
