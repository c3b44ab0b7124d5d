"""Finding the melody where no part is known to have it.

`leaders` settles the plain cases, and needs no model. For the others, `texture` puts a piece's notes in order,
`cues` describes each, `network` scores them, and `choice` takes one note at a time, or the track that `band` finds.
"""
