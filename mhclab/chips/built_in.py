"""The profiles in data/chips, found by name however it is spelled."""

import re
import tomllib
from functools import cache, lru_cache

from mhclab.arguments import suggestion
from mhclab.chips.profile import Chip
from mhclab.paths import DATA


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in (DATA / "chips").glob("*.toml")))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


@lru_cache(maxsize=256)
def built_in(name: str) -> Chip:
    """ "910b2" finds Ascend910B2, and "950PR" the one part whose name begins so."""
    wanted = _plain(name)
    found = [known for known in names() if _plain(known) == wanted]
    found = found or [known for known in names() if len(wanted) >= 3 and _plain(known).startswith(wanted)]
    if len(found) > 1:
        raise ValueError(f"chip {name!r} could be any of {', '.join(found)}")
    if not found:
        hint = suggestion(f"Ascend{wanted}", names())
        raise ValueError(f"there is no built-in chip {name!r}: {hint} (or give a .toml profile or a CANN .ini file)")
    facts = tomllib.loads((DATA / "chips" / f"{found[0]}.toml").read_text(encoding="utf-8"))
    del facts["format_version"]
    return Chip(**facts)
