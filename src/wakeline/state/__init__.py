"""What operators keep between batches, in flat arrays and frames."""
