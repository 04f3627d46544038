"""The profiles in data/chips, found by name however it is spelled."""

import re
import tomllib
from functools import cache, lru_cache
from typing import Any

from mhclab.arguments import suggestion
from mhclab.paths import DATA

# What people call each family, its servers and its parts, as patterns for `_plain` names. The first match counts.
_COMMON_NAMES = {
    "A3": r"910c|(^|910)93|^(atlas.*)?a3|cloudmatrix",
    "950": r"^950|91095|910d|^a5$|^atlas(a5|350|950)",
    "A2": r"910b|^b\d|^(atlas.*)?a2",
}
# The vendor's samples and build scripts say only "950" or "950PR". Those names stand for this part.
_USUAL_950 = "Ascend950PR_9579"
_NAMES_OF_THE_USUAL_950 = r"(atlas)?(950(pr)?|a5)|91095|910d|atlas350"
_FROM_A_FILE = "or give a .toml profile or a CANN .ini file"


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in (DATA / "chips").glob("*.toml")))


@cache
def stated_facts(name: str) -> dict[str, Any]:
    """The arguments of `Chip`, as the built-in profile of exactly that name gives them."""
    facts = tomllib.loads((DATA / "chips" / f"{name}.toml").read_text(encoding="utf-8"))
    del facts["format_version"]
    base = stated_facts(facts.pop("base")) if "base" in facts else {"sources": {}}
    return base | facts | {"sources": base["sources"] | facts["sources"]}


@lru_cache(maxsize=256)
def part_called(name: str) -> str | None:
    """The built-in part that this is a whole spelling of: "910b2" gives Ascend910B2."""
    return next((known for known in names() if _plain(known) == _plain(name)), None)


def find(name: str) -> str:
    """The one part that a name or its beginning stands for. Errors suggest no other family."""
    if part := part_called(name):
        return part
    wanted = _plain(name)
    if re.fullmatch(_NAMES_OF_THE_USUAL_950, wanted):
        return _USUAL_950
    found = [known for known in names() if len(wanted) >= 3 and _plain(known).startswith(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"chip {name!r} could be any of {', '.join(found)}")
    family = next((family for family, pattern in _COMMON_NAMES.items() if re.search(pattern, wanted)), None)
    if family is None:
        raise ValueError(f"there is no built-in chip {name!r}: choose from {', '.join(names())} ({_FROM_A_FILE})")
    parts = [known for known in names() if stated_facts(known)["family"] == family]
    if re.search(r"b\d|9[35]\d\d|950[a-z]", wanted):  # a part's own number, and not a name of the whole family
        hint = suggestion(f"Ascend{wanted}", parts)
        raise ValueError(f"there is no built-in chip {name!r} in the {family} family: {hint} ({_FROM_A_FILE})")
    raise ValueError(f"chip {name!r} is the {family} family, and could be any of {', '.join(parts)}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]|ascend|huawei|昇腾|华为", "", name.lower())
