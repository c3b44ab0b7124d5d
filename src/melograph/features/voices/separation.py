"""The separation of one texture into lines, numbered from the top."""

import heapq

import numpy as np

from melograph._util.arrays import Array
from melograph.features.voices.network import likely_links
from melograph.features.voices.search import Costs, dealt
from melograph.features.voices.texture import Texture

# The search slows with the square of its lines. Where more notes sound at once, the rest go to any line that is free.
MOST_SEARCHED_LINES = 16
_COSTS = Costs()


def separated(texture: Texture, encoded: Array) -> Array:
    """Each note's line, from 0 without gaps. There are as many lines as notes ever sound at once.

    Parameters
    ----------
    texture : Texture
    encoded : array of int, shape (notes,)
        Each note's voice in the file. Lines keep to these where they can.
    """
    line = np.zeros(len(texture), np.int64)
    if texture.thickness.max() > MOST_SEARCHED_LINES:
        line = _first_free_lines(texture)
    is_searched = line < MOST_SEARCHED_LINES
    searched = texture[is_searched]
    line[is_searched] = dealt(searched, likely_links(searched), encoded[is_searched], _COSTS)
    return line


def _first_free_lines(texture: Texture) -> Array:
    """Give each note the first line that is silent when it begins."""
    lines = []
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    for start, release in zip(texture.start.tolist(), texture.release.tolist(), strict=True):
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        line = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (release, line))
        lines.append(line)
    return np.array(lines)
