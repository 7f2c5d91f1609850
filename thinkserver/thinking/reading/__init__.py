"""What is read back on request: lists, transcripts, resume and why."""
