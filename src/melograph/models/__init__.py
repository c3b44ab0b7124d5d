"""Shipped weights. `manifest.json` gives the data, licence and script behind each."""
