"""Thoughts, sessions, scopes and what a store must do. Plain values and their rules."""
