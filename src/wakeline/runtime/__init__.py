"""What runs a job on either engine: tasks, intake, outputs and checkpoints. It knows no operator by name."""
