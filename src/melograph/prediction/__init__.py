"""Predictors of the next note, and the surprisal that they give."""
