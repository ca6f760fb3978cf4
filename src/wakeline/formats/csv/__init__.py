"""CSV, and workbooks, which are read as CSV."""
