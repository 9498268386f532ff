"""The small VLM that comes with the package: its stored form, and how it is put together."""
