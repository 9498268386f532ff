"""The success-rate experiment: the same episodes under five arms."""
