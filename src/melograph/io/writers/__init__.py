"""Writers of scores. Each takes pieces that have a key, with their repeats as written."""
