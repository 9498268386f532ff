"""Incidents, clips and operator actions: deciding on them, keeping them, and telling people."""
