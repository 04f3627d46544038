"""Setting one rule's constants in one copy of its files."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mhclab import cxx
from mhclab.chips import Chip
from mhclab.export.checkouts import Copy
from mhclab.export.guards import Guard
from mhclab.export.locating import Located, Place, locate
from mhclab.export.rewriting import CannotPatch, has_fix, with_fix, with_generated
from mhclab.export.sources import NO_LIMIT, Source, branches, written
from mhclab.export.texts import instruction
from mhclab.rules import Constants
from mhclab.rules.sites import Addition, Definition, Fix, Generated, Upstream, constants_at, in_words

Objection = Callable[[Constants, Constants], str | None]  # from the constants before and after, to the harm if any
_CHIP = "chip."


@dataclass
class Setting:
    """The files with the constants set, and what there is to say about that."""

    sources: dict[str, Source]
    patched: list[str] = field(default_factory=list)
    by_hand: dict[str, str] = field(default_factory=dict)
    fixes: list[Fix] = field(default_factory=list)  # that the constants need, and bring with them
    notes: list[str] = field(default_factory=list)


def located(constants: Constants, sources: Mapping[str, Source]) -> Located:
    """The sites that the files have as they stand."""
    fixes = constants.upstream_code.fixes if constants.upstream_code else ()
    skipped = [name for fix in fixes if not has_fix(sources, fix) for name in fix.needed_by]
    return locate(constants, sources, skipped)


def set_constants(copy: Copy, sources: Mapping[str, Source], chip: Chip | None, objection: Objection | None) -> Setting:
    """Raises CannotPatch if the changes cannot go in together, or would do harm there."""
    if (edited := copy.constants.edited_files()) is not None:
        setting = _as_edited(copy, sources, edited)
    else:
        setting = _Setter(copy, sources, chip).run(objection)
    if setting.patched and (effect := copy.constants.effect_on_other_chips()):
        setting.notes.append(f"The patch sets the values for every chip of their architecture. {effect}")
    elif setting.patched and chip and not copy.constants.upstream_code:
        setting.notes.append(f"The values are for {chip.name}. The patch sets them for every chip that runs this code.")
    return setting


def _as_edited(copy: Copy, sources: Mapping[str, Source], edited: Mapping[Path, tuple[str, str]]) -> Setting:
    """For constants that know their files' new text, which is then the very text that was timed."""
    setting = Setting({}, list(copy.constants.changes))
    for path, (old, new) in edited.items():
        if (name := str(path)) not in sources:
            raise CannotPatch(f"{path.name} is not in the checkout")
        if sources[name].text not in (old, new):
            raise CannotPatch(f"{sources[name].path} differs from the file that was timed")
        setting.sources[name] = Source(sources[name].path, new)
    return setting


class _Setter:
    def __init__(self, copy: Copy, sources: Mapping[str, Source], chip: Chip | None) -> None:
        self.constants, self.is_loose, self.chip = copy.constants, copy.is_loose, chip
        self.code = copy.constants.upstream_code or Upstream(())
        self.guard = Guard(chip, self.code.chip_test) if chip and copy.constants.upstream_code else None
        self.kernel_files = [Path(path).name for path in self.code.kernel_files]
        self.setting = Setting(dict(sources))
        self.guarded_functions: dict[str, set[str | None]] = defaultdict(set)  # by file

    def run(self, objection: Objection | None) -> Setting:
        if self.code.refusal and (reason := self.code.refusal(self.constants, self.chip, self.setting.sources)):
            raise CannotPatch(reason)
        self._bring_fixes()
        places, missing = located(self.constants, self.setting.sources)
        changes = self._changes_with_all_sites(missing)
        before = self._as_found(places)
        changes |= self._unguarded_values(places, changes)
        after = before.replace(**changes).guarded()
        changes |= {name: value for name, value in after.to_dict().items() if value != before[name].value}
        if before.changes and before != after:
            self._judge_edited_checkout(before, after, changes, objection)
        self._write(places, changes | self._capacities(places, missing))
        self._confirm(after)
        return self.setting

    def _bring_fixes(self) -> None:
        for fix in self.code.fixes:
            if not (self.constants.changes.keys().isdisjoint(fix.needed_by) or has_fix(self.setting.sources, fix)):
                self.setting.sources = with_fix(self.setting.sources, fix)
                self.setting.fixes.append(fix)
                self.setting.notes.append(f"With the constants comes this change, for every chip: {fix.purpose}.")

    def _changes_with_all_sites(self, missing: Mapping[str, str]) -> dict[str, Any]:
        changes, sites = {}, in_words(self.constants.sites)
        for name, value in self.constants.changes.items():
            constant = self.constants[name]
            if name not in sites and not constant.site:  # the rule alone holds it
                self.setting.by_hand[name] = instruction(constant)
                continue
            if name not in sites:
                raise CannotPatch(f"{name} has no site that a patch can set")
            absent = [file for file in self._files_of(name) if file not in self.setting.sources]
            if absent and self.is_loose and set(absent) <= set(self.kernel_files):
                self.setting.notes.append(
                    f"{name} also stands in the kernel's {' and '.join(absent)}, which this folder of copies lacks. "
                    f"Set it to {constant.show(value)} there too, or give the repository's root."
                )
            elif name in missing:
                raise CannotPatch(f"{name}: {missing[name]}")
            changes[name] = value
        return changes

    def _files_of(self, name: str) -> list[str]:
        sites = self.constants.sites
        return [file for file in sites if any(name in constants_at(site) for site in sites[file])]

    def _value_on_chip(self, place: Place) -> float | None:
        guarded = branches(place.expression)[0] if self.guard else {}
        own = [text for condition, text in guarded.items() if self.guard and self.guard.owns(condition)]
        return self.setting.sources[place.file].value_of(own[0]) / place.scale if own else place.value

    def _as_found(self, places: list[Place], unguarded: bool = False) -> Constants:
        """The constants that this chip runs before the patch."""
        start = type(self.constants)()
        found: dict[str, Any] = {}
        for place in (place for place in places if place.constant in start):
            if (value := place.value if unguarded else self._value_on_chip(place)) is None:
                continue
            if place.entry is None:
                found[place.constant] = value
            else:
                found.setdefault(place.constant, list(start[place.constant].value))[place.entry] = value
        try:
            return start.replace(**found)
        except (TypeError, ValueError) as error:
            raise CannotPatch(f"the checkout has a value that the rule cannot take: {error}") from None

    def _unguarded_values(self, places: list[Place], changes: Mapping[str, Any]) -> dict[str, Any]:
        """What an earlier patch guarded, and this fit leaves alone, gets the value that the code has for any chip."""
        names = {place.constant for place in places if self.guard and branches(place.expression)[0]} - changes.keys()
        unguarded = self._as_found([place for place in places if place.constant in names], unguarded=True)
        return {name: unguarded[name].value for name in names if name in unguarded}

    def _confirm(self, wanted: Constants) -> None:
        """Read the patched files back, because one definition may follow from another."""
        places = located(self.constants, self.setting.sources).places
        found = self._as_found(places)
        for name in dict.fromkeys(place.constant for place in places if place.constant in wanted):
            if found[name].value != wanted[name].value:
                raise CannotPatch(f"{name} would become {found[name].value}, and was timed at {wanted[name].value}")

    def _judge_edited_checkout(
        self, before: Constants, after: Constants, changes: Mapping[str, Any], objection: Objection | None
    ) -> None:
        edits = ", ".join(f"{name} = {before[name].show(value)}" for name, value in before.changes.items())
        found = f"the checkout has {edits}, which the constants did not start from"
        overwritten = [name for name in before.changes if before[name].value != changes.get(name, before[name].value)]
        if overwritten and not self.constants.upstream_code:
            raise CannotPatch(f"{found}. Declare the file's value, and fit again")
        if objection and (harm := objection(before, after)):
            raise CannotPatch(f"{found}, and against that {harm}")
        timed = "No listed shape is slower than with those values." if objection else "That mix was not timed."
        self.setting.notes.append(f"{found[0].upper()}{found[1:]}. {timed}")

    def _capacities(self, places: list[Place], missing: Mapping[str, str]) -> dict[str, int]:
        """The sizes of buffers that kernels take for granted, and that this chip does not have."""
        if not self.chip:
            return {}
        sizes = {
            place.constant: getattr(self.chip, place.constant.removeprefix(_CHIP))
            for place in places
            if place.constant.startswith(_CHIP)
        }
        smaller = {
            place.constant for place in places if place.constant in sizes and sizes[place.constant] < (place.value or 0)
        }
        for name in sorted(smaller & missing.keys()):
            self.setting.notes.append(f"Set the kernels' {name.removeprefix(_CHIP)} by hand, because {missing[name]}.")
        return {name: sizes[name] for name in smaller - missing.keys()}

    def _write(self, places: list[Place], values: Mapping[str, Any]) -> None:
        sources = self.setting.sources
        patched: dict[str, None] = {}
        edits: dict[str, list[cxx.Edit]] = defaultdict(list)
        for place in (place for place in places if place.constant in values):
            value = values[place.constant] if place.entry is None else values[place.constant][place.entry]
            if edit := self._edit(place, value):
                edits[place.file].append(edit)
                patched[place.constant] = None
        for file in sources:
            sources[file] = sources[file].edited(edits[file])
            for site in self._generated(file):
                if (source := with_generated(sources[file], site, self.constants, self.guard)) != sources[file]:
                    sources[file] = source
                    patched |= dict.fromkeys(name for name in site.constants if name in values)
                    self.guarded_functions[file].add(site.function)
        self.setting.patched = [name for name in patched if name in self.constants]
        if self.guard and self.guarded_functions:
            for file, functions in self.guarded_functions.items():
                sources[file] = sources[file].edited(list(self.guard.declarations(sources[file], functions)))
            self.setting.notes.insert(0, self.guard.in_words(set().union(*self.guarded_functions.values())))

    def _generated(self, file: str) -> Iterator[Generated]:
        return (site for site in self.constants.sites.get(file, ()) if isinstance(site, Generated))

    def _edit(self, place: Place, value: float) -> cxx.Edit | None:
        source, site = self.setting.sources[place.file], place.site
        if isinstance(site, Definition):
            if place.value is None:
                raise CannotPatch(
                    f"{site.name} at {source.at(place.start)} follows from another file, so its value is unknown"
                )
            edits = source.constants.edits({site.name: value}).get(Path(source.path), [])
            return next((edit for edit in edits if edit[0] == place.start), None)
        expression = self._expression(place, value)
        if "".join(expression.split()) == "".join((place.expression or NO_LIMIT).split()):
            return None
        if place.expression or not isinstance(site, Addition):
            return place.start, place.end, expression
        code = site.code.replace("#", expression)
        return (
            source.inserting(place.start, code)
            if site.before
            else (place.start, place.end, source.laid_out(code, place.start))
        )

    def _expression(self, place: Place, value: float) -> str:
        """What stands at a site, for the constant to have this value there."""
        guarded, otherwise = branches(place.expression or NO_LIMIT)
        unit = self.constants[place.constant].unit if place.constant in self.constants else "bytes"
        new = written(value if place.scale == 1 else int(value * place.scale), unit)
        new = otherwise if value == place.value else new
        if not self.guard or (isinstance(place.site, Addition) and value == place.site.for_all_chips):
            return new
        others = {condition: text for condition, text in guarded.items() if not self.guard.owns(condition)}
        if value == place.value and not others:
            return otherwise
        function = self._function_at_run_time(place)
        self.guarded_functions[place.file].add(function)
        own = {self.guard.condition(function): new}
        conditions = others | own if self.guard.is_default else own | others  # a macro that is on by default comes last
        return f"({''.join(f'{condition} ? {text} : ' for condition, text in conditions.items())}{otherwise})"

    def _function_at_run_time(self, place: Place) -> str | None:
        """The host function in which a site is worked out, or None if the compiler must know its value."""
        source = self.setting.sources[place.file]
        is_constexpr = "constexpr" in source.code[source.statement_at(place.start) : place.start]
        return None if is_constexpr or place.file in self.kernel_files else place.site[0] or None
