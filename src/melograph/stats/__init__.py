"""Statistics that know nothing of music: folds, intervals and groups."""
