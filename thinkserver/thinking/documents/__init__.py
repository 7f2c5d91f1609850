"""Sessions as files: export, import, and the rules on where such files may be."""
