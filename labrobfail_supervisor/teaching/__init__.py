"""Making a `taught` model from good runs, and calibrating any detector."""
