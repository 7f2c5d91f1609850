"""Where a thought goes, and the one path that writes it."""
