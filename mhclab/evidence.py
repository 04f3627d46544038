"""Saying where a table's times came from."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def distinct(table: "pd.DataFrame", column: str) -> list[str]:
    """The values of a column that may be absent or blank, in order of appearance."""
    return [str(value) for value in table[column].dropna().unique() if value != ""] if column in table else []


def evidence(table: "pd.DataFrame") -> str:
    """As in "simulated on sim:Ascend910B2, cold cache", followed by any caveat that the rows carry."""
    text = " and ".join(distinct(table, "source")) or "source not stated"
    if devices := distinct(table, "device"):
        text += f" on {', '.join(devices)}"
    if caches := distinct(table, "cache"):
        text += f", {' and '.join(caches)} cache"
    return "; ".join([text, *distinct(table, "caveat")])
