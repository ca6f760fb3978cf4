"""What moves batches, keeps time and takes checkpoints. Engines know no operator by name."""
