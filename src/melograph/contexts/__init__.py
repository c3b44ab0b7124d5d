"""Where memory matters: contexts, idioms and variable-order graphs."""
