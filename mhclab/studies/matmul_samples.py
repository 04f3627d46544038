"""What the matmul studies share: random shapes, and names for their layouts."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

SHAPE = ["m", "n", "k", "layout_a", "layout_b"]
LAYOUTS = list(product(("row", "col"), repeat=2))


def log_uniform(rng: np.random.Generator, count: int, least: int, most: int) -> pd.DataFrame:
    """m, n and k spread evenly over their orders of magnitude, in random layouts."""
    sizes = np.exp(rng.uniform(np.log(least), np.log(most + 1), (count, 3))).astype(int).clip(least, most)
    layout_a, layout_b = rng.choice(["row", "col"], (2, count))
    return pd.DataFrame(sizes, columns=SHAPE[:3]).assign(layout_a=layout_a, layout_b=layout_b)


def layouts_of(shapes: pd.DataFrame) -> pd.Series:
    """As in "(row, col)"."""
    return "(" + shapes.layout_a.astype(str) + ", " + shapes.layout_b.astype(str) + ")"


def geometric_mean(ratios: Any) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(ratios, float)))))
