"""Which of a launch's arrays share memory. Wherever they are copied to they must share it too, to work in place."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mhclab.devices.launch import span_bytes


class Region(NamedTuple):
    address: int
    nbytes: int
    offsets: dict[int, int]  # where each of its arrays starts in it, by the array's position among the arguments


def regions_of(arrays: Mapping[int, np.ndarray[Any, Any]]) -> list[Region]:
    regions: list[Region] = []
    for position, array in sorted(arrays.items(), key=lambda item: item[1].ctypes.data):
        address = array.ctypes.data
        overlaps = regions and address < regions[-1].address + regions[-1].nbytes
        start, nbytes, offsets = regions.pop() if overlaps else Region(address, 0, {})
        offset = address - start
        regions.append(Region(start, max(nbytes, offset + span_bytes(array)), offsets | {position: offset}))
    return regions
