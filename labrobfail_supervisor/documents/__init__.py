"""Strict parsing of the YAML and JSON that people type: schemas, spellings and units."""
