"""Pitch, spelling, key and metre: the only parsers and namers."""
