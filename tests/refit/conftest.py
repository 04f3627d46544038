import numpy as np
import pandas as pd
import pytest

from mhclab import heuristics


@pytest.fixture(scope="session")
def planted():
    """Timings of a made-up chip, on which read-once is faster from `threshold` bytes on, and slower below."""

    def timings(threshold=2**19, gain=0.3, noise=0.0, count=150, seed=0):
        rng = np.random.default_rng(seed)
        shapes = pd.DataFrame({"batch": rng.integers(16, 20, count), "seq": 1, "streams": 4})
        shapes["dim"] = (2 ** rng.uniform(11, 21, count)).astype(int)
        side = np.where(heuristics.mhc_post.table(shapes).read_bytes >= threshold, -gain, gain)
        both = [
            shapes.assign(strategy="per_stream", time_us=100.0),
            shapes.assign(strategy="read_once", time_us=100 * np.exp(side)),
        ]
        table = pd.concat(both, ignore_index=True)
        return table.assign(time_us=table.time_us * rng.lognormal(0, noise, len(table)))

    return timings
