"""The command line. A command parses, calls one public function and prints.

Heavy libraries load only once a command runs, so that `--help` is instant.
"""

from importlib import import_module

from melograph.cli.app import main

# Importing registers the commands, in this order.
for _name in (
    "report",
    "scores",
    "graphs",
    "measures",
    "comparison",
    "counterpoint",
    "style",
    "memory",
    "tonality",
    "generation",
    "studies",
):
    import_module(f"{__name__}.{_name}")

__all__ = ["main"]
