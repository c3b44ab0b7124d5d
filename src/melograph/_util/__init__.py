"""Plumbing with nothing musical in it: arrays, kernels, seeds, pools and atomic files."""
