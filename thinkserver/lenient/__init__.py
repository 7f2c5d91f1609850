"""Reading JSON and typed values as hosts, models and editors really write them."""
