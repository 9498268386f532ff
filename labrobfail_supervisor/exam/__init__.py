"""Exams that score how well a served model understands a lab."""
