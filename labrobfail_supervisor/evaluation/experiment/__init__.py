"""The success-rate experiment runs the same episodes under five conditions."""
