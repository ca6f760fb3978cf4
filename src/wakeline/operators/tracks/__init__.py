"""From fixes to tracks: ordering, cleaning, and linking each fix to the one before it."""
