"""What yields decisions besides an agent's steps: a repository's commits and its records."""
