"""Shipped weights. Beside each, a manifest gives its data, their licences and the script that refits it."""
