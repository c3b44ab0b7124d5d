"""Analysts' keys and chords, read from their files and aligned with scores."""
