"""AIS messages in NMEA sentences."""
