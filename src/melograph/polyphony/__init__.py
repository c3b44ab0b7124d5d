"""What the voices of a piece tell each other: coupling, transfer, imitation, motion and the entries of subjects."""
