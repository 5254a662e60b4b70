"""`--compare`: asks the warehouse whether each built model equals its full rebuild. Start at `models`."""
