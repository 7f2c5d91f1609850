"""A session or a thought, drawn for a person. In every view, its text stays text."""
