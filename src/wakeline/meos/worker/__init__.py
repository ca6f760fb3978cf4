"""The process that holds MEOS. It imports neither Polars nor anything else that starts threads, so it can fork."""
