"""Sessions on their way in or out: export, import and copy."""
