"""A rule's constants, as data: each has a value, a unit, a reason, a kind, and its sites in the C++."""

import dataclasses
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from mhclab import arguments, chips
from mhclab.chips.profile import exact_bytes
from mhclab.formatting import aligned, html_card, html_table, tag
from mhclab.rules.sites import Definition, Sites, Upstream, in_words

if TYPE_CHECKING:
    import pandas as pd

LARGEST_COUNT = 2**31 - 1
_COUNTED = ("block", "column", "core", "element", "item", "row", "sample", "stream", "tile", "token", "wave")
_SINGULARS = {"passes": "pass"} | {f"{unit}s": unit for unit in _COUNTED}


@dataclass(frozen=True)
class Constant:
    name: str
    value: Any  # an int, a float, or a tuple of either
    unit: str
    reason: str
    kind: str  # "hardware fact", "limit", "fitted" or "policy"
    upstream: Any
    site: str  # "FILE: NAME" for a definition that a patch can set; other text says where to change it by hand
    least: float = 1
    most: float = LARGEST_COUNT
    multiple: int = 1
    values: Sequence[Any] = ()  # those that a re-fit tries

    @property
    def changed(self) -> bool:
        return bool(self.value != self.upstream)

    def show(self, value: Any) -> str:
        """A value of this constant, with its unit."""
        if isinstance(value, tuple):
            return f"({', '.join(f'{part:.6g}' for part in value)}) {self.unit}".rstrip()
        if self.unit == "bytes":
            return exact_bytes(value)
        return f"{value:.10g} {_SINGULARS.get(self.unit, self.unit) if value == 1 else self.unit}".rstrip()

    def checked(self, value: Any) -> Any:
        if not isinstance(self.upstream, tuple):
            return self._number(value, type(self.upstream))
        if isinstance(value, str | Mapping) or not hasattr(value, "__len__") or len(value) != len(self.upstream):
            raise ValueError(f"{self.name} must be a list of {len(self.upstream)} numbers, not {value!r:.120}")
        return tuple(self._number(part, type(self.upstream[0])) for part in value)

    def _number(self, value: Any, kind: type) -> float:
        if kind is int:
            value = arguments.byte_count(self.name, value) if self.unit == "bytes" else value
            value = arguments.size(self.name, value, int(self.least), int(self.most))
            if value % self.multiple:
                raise ValueError(f"{self.name} must be a multiple of {self.multiple}, not {value}")
            return int(value)
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{self.name} must be a number, not {value!r:.80}")
        if not self.least <= cast(float, value) <= self.most:  # NaN fails too
            raise ValueError(f"{self.name} must be from {self.least:g} to {self.most:g}, not {value}")
        return float(value)


def _declare(kind: str, upstream: Any, unit: str = "", reason: str = "", site: str = "", **valid: Any) -> Any:
    """`valid` may hold `least`, `most` and `multiple`, and the `values` that a re-fit tries."""
    if unit == "bytes" or (type(upstream) is int and upstream > LARGEST_COUNT):
        valid.setdefault("most", 2**48)
    if isinstance(upstream, float) or upstream == 0:
        valid.setdefault("least", 1e-6 if upstream else 0)
    return Constant("", upstream, unit, reason, kind, upstream, site, **valid)


hardware_fact = partial(_declare, "hardware fact")  # read from the chip
limit = partial(_declare, "limit")  # follows from the hardware or the kernel
fitted = partial(_declare, "fitted")  # comes from timings
policy = partial(_declare, "policy")  # somebody's choice


class Constants:
    """An immutable set. Attributes give the values, and iteration the whole records."""

    rule: ClassVar[str]
    sites: ClassVar[Sites] = {}  # a subclass inherits its parent's, and adds its own
    upstream_code: ClassVar[Upstream | None] = None  # of a built-in rule
    rare_values: ClassVar[Sequence[str]] = ()  # constants whose value, if it turns up in a file, is one more site
    declared: ClassVar[dict[str, Constant]] = {}
    _upstream: ClassVar[dict[str, Any]] = {}
    RESERVED: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        own = {name: value for name, value in vars(cls).items() if isinstance(value, Constant)}
        for name in own.keys() & cls.RESERVED:
            raise ValueError(f"a constant cannot be called {name!r}, which is an attribute of every set of constants")
        sites = {file: list(of_file) for file, of_file in super(cls, cls).sites.items()}  # type: ignore[misc]
        for file, of_file in vars(cls).get("sites", {}).items():
            sites.setdefault(file, []).extend(of_file)
        for name, constant in own.items():
            for text in constant.site.split(";"):
                if defined := re.fullmatch(r"\s*(.+\.\w+): *([\w:]+)\s*", text):
                    sites.setdefault(defined[1], []).append(Definition(defined[2], name))
        cls.sites, places = sites, in_words(sites, cls.upstream_code.fixes if cls.upstream_code else ())
        cls.declared = {
            name: dataclasses.replace(constant, name=name, site=places.get(name, constant.site))
            for name, constant in (cls.declared | own).items()
        }
        cls._upstream = {name: constant.upstream for name, constant in cls.declared.items()}

    @staticmethod
    def named(rule: str, constants: Mapping[str, Constant]) -> "Constants":
        """The set of these constants, each made by `policy`, `fitted`, `limit` or `hardware_fact`."""
        for name, constant in constants.items():
            if not isinstance(constant, Constant):
                raise TypeError(f"the constant {name} must be declared, as in rules.policy({constant!r:.40})")
        return type("Constants", (Constants,), {"rule": rule, **constants})()

    def __init__(self) -> None:
        vars(self).update(self._upstream)

    def replace(self, **changes: Any) -> Self:
        arguments.refuse_unknown(f"{self.rule} has no constant", changes, self.declared)
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        vars(other).update({name: self.declared[name].checked(value) for name, value in changes.items()})
        other.check()
        return other

    def check(self) -> None:
        """Raise ValueError if the values contradict each other."""

    def guarded(self) -> Self:
        """With whatever else must change, so that these values lead into no defect of the kernel."""
        return self

    def edited_files(self) -> Mapping[Path, tuple[str, str]] | None:
        """The old and the new text of each file that these values change, or None if a patch is to find the sites."""
        return None

    def effect_on_other_chips(self) -> str:
        """What a patch with these values does to the code for other architectures, if that is known."""
        return ""

    def for_chip(self, chip: chips.ChipSpec) -> Self:
        """Take hardware facts from a chip, and shrink whatever would overflow its buffers. Nothing is measured."""
        return self.replace(**self.derive(chips.chip(chip)))

    def derive(self, chip: chips.Chip) -> dict[str, Any]:
        """The values that `for_chip` sets."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def changes(self) -> dict[str, Any]:
        """The values that differ from upstream's."""
        if vars(self) == self._upstream:
            return {}
        return {name: value for name, value in vars(self).items() if value != self._upstream[name]}

    @property
    def label(self) -> str:
        changes = list(self.changes)
        if len(changes) > 2:
            return f"{len(changes)} constants changed"
        return f"{' and '.join(changes)} changed" if changes else "upstream constants"

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ("name", "value", "unit", "kind", "upstream", "reason", "site")
        return pd.DataFrame([[getattr(constant, column) for column in columns] for constant in self], columns=columns)

    def __getitem__(self, name: str) -> Constant:
        if name not in self.declared:
            raise KeyError(f"{self.rule} has no constant {name!r}: {arguments.suggestion(name, self.declared)}")
        return dataclasses.replace(self.declared[name], value=vars(self)[name])

    def __iter__(self) -> Iterator[Constant]:
        return (self[name] for name in self.declared)

    def __contains__(self, name: object) -> bool:
        return name in self.declared

    def __len__(self) -> int:
        return len(self.declared)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.rule, *vars(self).values()))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"constants cannot be changed in place: use .replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("constants cannot be changed in place")

    def __repr__(self) -> str:
        rows = [
            (
                "",
                c.name,
                c.show(c.value) + (f" (upstream: {c.show(c.upstream)})" if c.changed else ""),
                c.kind,
                c.reason,
            )
            for c in self
        ]
        # A polynomial would push the other columns off the screen, so it gets a line of its own.
        lines = aligned([(*row[:2], row[2] if len(row[2]) <= 44 else "", *row[3:]) for row in rows]).splitlines()
        lines = [
            line if len(row[2]) <= 44 else f"{line}\n      {row[2]}" for line, row in zip(lines, rows, strict=True)
        ]
        return "\n".join([f"{self.rule}: {self.label}", *lines])

    def _repr_html_(self) -> str:
        def value(c: Constant) -> object:
            if not c.changed:
                return c.show(c.value)
            return tag("mark", c.show(c.value)) + tag("span", f" was {c.show(c.upstream)}", css="aside")

        rows = [(tag("code", c.name), value(c), c.kind, c.reason, tag("span", c.site, css="aside")) for c in self]
        table = html_table(rows, ("name", "value", "kind", "reason", "upstream keeps it in"))
        return html_card(f"Constants of {self.rule}", table, aside=self.label)


Constants.RESERVED = frozenset({"rule", *dir(Constants)})
