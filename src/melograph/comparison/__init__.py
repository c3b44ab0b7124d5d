"""Measures set against labels, dates and the course of a piece, at equal length and with honest units."""
