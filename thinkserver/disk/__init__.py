"""What the standard library leaves out about files."""
