"""Real hosts, each with a scratch home and a scripted model on loopback."""
