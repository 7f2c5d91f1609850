"""The hosts' settings files: what `setup` writes in them, and what `doctor` makes of them."""
