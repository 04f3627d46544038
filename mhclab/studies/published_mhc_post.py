"""Upstream's published mhc_post timings, beside a device's."""

import pandas as pd

from mhclab.devices.device import Device
from mhclab.files.documents import Document, read_toml
from mhclab.paths import DATA
from mhclab.sweeps import sweep


class Published(Document):
    source: str
    chip: str
    dtype: str
    floor_us: float
    timings: list[dict[str, int]]


def published() -> Published:
    return read_toml(DATA / "published" / "mhc_post.toml", Published)


def beside(device: Device) -> pd.DataFrame:
    """A sweep of the published shapes under upstream's own plan, with `published_us` and `ratio` (ours over theirs).

    The cache is warm, as in a loop of calls. On `cpu`, which is no Ascend chip, only the small shapes are run.
    """
    theirs = published()
    shapes = pd.DataFrame(theirs.timings).rename(columns={"time_us": "published_us"}).assign(dtype=theirs.dtype)
    if device.name == "cpu":
        shapes = shapes[shapes.batch * shapes.seq * shapes.dim <= 2**22]
    table = sweep("mhc_post", shapes, device=device, cache="warm", check=False, max_samples=9, progress=False)
    return table.assign(ratio=table.time_us / table.published_us)
