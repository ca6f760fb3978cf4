"""What a job stores in order to resume, and the translation of what earlier releases stored."""
