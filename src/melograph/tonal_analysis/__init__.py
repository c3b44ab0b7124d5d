"""Key regions and modes as results, some of them found in graphs, and their scores against analysts."""
