"""Finding the answer in a reply. Each reader gives None for one that is absent or in doubt."""
