"""Band names, aliases and provenance, as data."""
