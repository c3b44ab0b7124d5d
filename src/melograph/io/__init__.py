"""Files in and out: a reader for each format, analyses, the store and model files."""
