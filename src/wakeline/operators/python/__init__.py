"""Steps that call users' Python functions."""
