"""JSON: an object on each line, or a whole document."""
