"""From sources to batches with event time: ordering finite input, and the clock of live input."""
