"""What each track does by itself: stops, trips, gaps and loitering, and changes to its shape."""
