"""Functions of a string: words, stems, masking, the guard and small pieces of prose."""
