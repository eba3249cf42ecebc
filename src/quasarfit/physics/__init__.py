"""Constants, air and vacuum, dust, distances and mass recipes."""
