"""The catalogue: its columns, and the files that it is written to."""
