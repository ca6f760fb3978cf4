"""Coordinates, zones, and the formats of GIS tools."""
