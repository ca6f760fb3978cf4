"""Self-contained web pages with maps: the HTML report, and what the server shares with it."""
