"""Writers of scores. Each takes pieces that are a single line of notes which do not overlap, and have a key."""
