"""The definitions of the measures.

Every file in this folder is loaded, and adds its measures with `register`. Help lists them too, so a file here
imports nothing heavier than NumPy at its top. `docs/measures.md` shows how to add one.
"""

from importlib import import_module
from pkgutil import iter_modules

# Columns of one kind stand in the order of their files: these first, then any others.
_FIRST = ("sizes", "information", "neighbours", "edges", "approximations", "structure")
for _name in (*_FIRST, *(module.name for module in iter_modules(__path__))):
    import_module(f"{__name__}.{_name}")
