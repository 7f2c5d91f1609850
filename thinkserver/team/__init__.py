"""What the HTTP command adds for a team: a login for each user, and a health check."""
