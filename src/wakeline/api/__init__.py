"""What users call. It builds a plan and runs nothing, and imports heavy modules only inside its methods."""
