"""What an embedding application uses. `thinkserver` exports it."""
