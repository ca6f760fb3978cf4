"""What users call. It builds a plan, which `launch` hands to an engine. Heavy modules are imported inside methods."""
