"""The models of key that views rest on: the home key, and the tracker of local keys."""
