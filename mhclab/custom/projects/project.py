"""A loaded project: its files' text, what its host code says of itself, and its named constants.

It holds all that its builds need, so it works on a machine that does not have the checkout.
"""

import pickle
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from mhclab import arguments, cxx, paths
from mhclab.custom.diagnostics import CompileError, quoted
from mhclab.custom.projects import definition, host_build, host_process
from mhclab.custom.projects.checkout import INTERFACE, SOURCE_SUFFIXES, Checkout, code_files, root_of
from mhclab.custom.projects.definition import Definition
from mhclab.custom.projects.files import Edits, Files
from mhclab.custom.projects.host_sources import HostSources, failures_in_words, sets_blocks
from mhclab.custom.projects.kernel_options import KernelOptions, kernel_options
from mhclab.custom.projects.structs import Structs
from mhclab.custom.projects.targets import A2, ASCEND_950, TARGETS, NoCodeForChip, Target
from mhclab.devices import builds


class Request(NamedTuple):
    """The arguments of `load_operator` that hold for every chip."""

    folder: Path
    name: str | None
    root: Path | None
    includes: tuple[Path, ...]
    defines: tuple[str, ...]
    auto_sync: bool | None


@dataclass(frozen=True, eq=False)
class Project:
    """As it is built for one architecture."""

    request: Request
    target: Target
    folder: Path
    root: Path  # of its checkout
    digest: str
    definition: Definition
    structs: Structs
    files: Files
    host_sources: tuple[Path, ...]
    lacking: Mapping[str, str]  # functions that the host code names and nothing defines
    host_failures: str  # the errors of host files that the tiling does without
    has_code_for_other_chips: bool
    has_other_operators: bool
    kernel_source: Path | None
    kernel_options: KernelOptions
    defines: tuple[str, ...]
    constants: cxx.Constants
    uses: Mapping[str, int]  # how often each name stands in the code

    def host_program(self, edits: Edits) -> Path:
        """Only the sources that read an edited file are compiled again."""
        build = partial(host_build.compile_source, self.files, edits=edits, defines=self.defines)
        return host_build.link(host_build.objects(build, self.host_sources), self.lacking)

    @property
    def name(self) -> str:
        """The operator's type in lower case, parted as its folder's name is if that is the same word."""
        folder, own = self.folder.name, self.definition.snake_name
        return folder if folder.replace("_", "") == own.replace("_", "") else own

    @property
    def other_targets(self) -> list[Target]:
        """The other architectures that its definition lists."""
        return [each for each in TARGETS if each != self.target and each.is_among(self.definition.configs)]

    def for_target(self, target: Target) -> "Project":
        """The same operator, loaded from its folder for another architecture."""
        _require_listed(self.definition.type, self.definition.configs, target, self.has_code_for_other_chips)
        return load(self.request._replace(name=self.definition.type), target)

    @cached_property
    def host_files(self) -> list[Path]:
        sources = _without_a2_tiling(self.files, self.host_sources, self.folder, self.target, self.definition)
        return users_files(self.files, sources, self.folder, self.target)

    @cached_property
    def kernel_files(self) -> list[Path]:
        return users_files(self.files, filter(None, [self.kernel_source]), self.folder, self.target)


def users_files(files: Files, sources: Iterable[Path], folder: Path, target: Target) -> list[Path]:
    """What these sources read of the checkout, without the files of other architectures."""
    sources = list(sources)
    sources = (
        [path for path in sources if not target.excludes(path, folder)]
        if any(
            not target.excludes(path, folder) and "SetBlockDim" in files[path].text for path in files.closure(sources)
        )
        else sources
    )
    return [
        path
        for path in files.closure(sources)
        if not path.is_relative_to(INTERFACE) and (path in sources or not target.excludes(path, folder))
    ]


def _without_a2_tiling(
    files: Files, sources: Sequence[Path], folder: Path, target: Target, stated: Definition
) -> Sequence[Path]:
    """The 950's build also links A2's tiling, which passes the call on. Its constants are not the 950's."""
    own = [path for path in sources if target.owns(path, folder)]
    if target == A2 or not A2.is_among(stated.configs) or not sets_blocks(files, own):
        return sources
    stems = {path.with_suffix("") for path in files.closure(own)}
    return [path for path in sources if path.with_suffix("") in stems or not sets_blocks(files, [path])]


def load(request: Request, target: Target | None) -> Project:
    """Without a target: for A2, unless the definition lists only the 950."""
    if target is None:
        texts = (cxx.read(path) for path in code_files(request.folder / "op_host"))
        listed = [name for text in texts for name in re.findall(r'(?m)^[^/\n]*\bAddConfig\s*\(\s*"(\w+)"', text)]
        first, second = (ASCEND_950, A2) if ASCEND_950.is_among(listed) and not A2.is_among(listed) else TARGETS
        try:
            return load(request, first)
        except NoCodeForChip as error:  # only the compiled definition is sure to say
            if not second.is_among(error.configs):
                raise
            return load(request, second)
    project = replace(_cached(request._replace(auto_sync=None), target), request=request)
    if request.auto_sync is None:
        return project
    options = project.kernel_options._replace(auto_sync=request.auto_sync)
    return replace(project, kernel_options=options, digest=builds.digest(project.digest, request.auto_sync))


def _cached(request: Request, target: Target) -> Project:
    """From the cache, unless a file that it read has changed, or one has come or gone beside those."""
    key = builds.digest(str(request), target.name, host_build.interface_digest(), _loader_digest())
    folder = request.folder
    record = paths.cache("projects") / f"{key}.pickle"
    if record.exists():
        stamps, project = pickle.loads(record.read_bytes())
        if stamps == _stamps(stamps):
            return project
    checkout = Checkout(folder, request.root or root_of(folder), request.includes, target)
    project = _read(checkout, request)
    watched = [*project.files.by_path, *code_files(folder), *project.kernel_options.files]
    unfinished = record.with_suffix(f".{builds.digest(id(project), project.digest)}.partial")
    unfinished.write_bytes(pickle.dumps((_stamps([*watched, *(path.parent for path in watched), folder]), project)))
    unfinished.replace(record)
    return project


@cache
def _loader_digest() -> str:
    return builds.digest(*sorted(Path(__file__).parent.glob("*.py")), *sorted(Path(cxx.__file__).parent.glob("*.py")))


def _stamps(watched: Iterable[Path]) -> dict[Path, Any]:
    found = {path: path.stat() if path.exists() else None for path in watched}
    return {path: status and (status.st_ctime_ns, status.st_mtime_ns, status.st_size) for path, status in found.items()}


def _read(checkout: Checkout, request: Request) -> Project:
    folder, target, defines, files = checkout.folder, checkout.target, request.defines, Files()
    _refuse_hccl(folder)
    host = HostSources(checkout, files, defines)
    described = host_process.describe(host.link())
    operator = _chosen(described["operators"], request.name, host)
    configs = [config["soc"] for config in operator["definition"]["configs"]]
    _require_listed(operator["type"], configs, target, bool(host.for_other_chips))
    while host.add_registrations(operator["type"], operator["has_tiling"], operator["infers_shapes"]):
        described = host_process.describe(host.link())
        operator = _chosen(described["operators"], operator["type"], host)
    if not operator["has_tiling"]:
        what = f"nothing in {checkout.root} registers a tiling function for {operator['type']} on {target.name}"
        raise ValueError(what + failures_in_words(host.failures))
    stated = definition.read(operator, target)
    sources = _without_other_operators(host, stated.type, described["operators"])
    sources = list(_without_a2_tiling(files, sources, folder, target, stated))
    if kernel_source := _kernel_source(checkout, stated):
        files.add(kernel_source, checkout)
    options = kernel_options(checkout, stated)
    own = users_files(files, [*sources, *filter(None, [kernel_source])], folder, target)
    return Project(
        request,
        target,
        folder,
        checkout.root,
        builds.digest([file.digest for file in files.by_path.values()], stated.type, defines, options, target),
        stated,
        Structs.of(described["structs"], stated.type),
        files,
        tuple(host.objects),
        host.lacking,
        failures_in_words(host.failures),
        bool(host.for_other_chips),
        sum(bool(each["definition"]) for each in described["operators"]) > 1,
        kernel_source,
        options,
        defines,
        cxx.Constants({path: files[path].text for path in own}, None, (*target.architecture.macros, *defines)),
        Counter(word for path in own for word in re.findall(r"\w+", cxx.blanked(files[path].text))),
    )


def _refuse_hccl(folder: Path) -> None:
    for path in code_files(folder / "op_host"):
        if "HcclGroup" in (text := cxx.read(path)) and (found := re.search(r"\.\s*HcclGroup\s*\(", cxx.blanked(text))):
            what = "this operator communicates between cards (HCCL), which mhclab does not support"
            raise CompileError(quoted(str(path), str(text.count("\n", 0, found.start()) + 1), what))


def simplified(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _chosen(operators: Sequence[Any], name: str | None, host: HostSources) -> Any:
    defined = {each["type"]: each for each in operators if each["definition"]}
    if not defined:
        raise ValueError(f"{host.folder / 'op_host'} defines no operator with OP_ADD{failures_in_words(host.failures)}")
    matching = [each for each in defined if simplified(each) == simplified(name or host.folder.name)]
    if name is not None and not matching:
        raise ValueError(f"{host.folder} has no operator {name!r}: {arguments.suggestion(name, defined)}")
    if len(defined) > 1 and not matching:
        choices = ", ".join(defined)
        raise ValueError(f"{host.folder} has several operators: choose one of {choices} with name=, or as FOLDER:NAME")
    return defined[(matching or list(defined))[0]]


def _require_listed(operator_type: str, configs: Sequence[str], target: Target, has_code_for_others: bool) -> None:
    """A definition that lists neither architecture is taken for A2, unless some of its files name another."""
    is_plain = target == A2 and not ASCEND_950.is_among(configs) and not has_code_for_others
    if configs and not target.is_among(configs) and not is_plain:
        raise NoCodeForChip(operator_type, tuple(configs), target)


def _without_other_operators(host: HostSources, operator_type: str, operators: Sequence[Any]) -> list[Path]:
    """A project may hold several operators, and the constants of the others are not this one's."""
    others = [each["type"] for each in operators if each["definition"] and each["type"] != operator_type]

    def names(path: Path, types: Sequence[str]) -> bool:
        return any(re.search(rf"\b{each}\b", host.files[path].text) for each in types)

    return [path for path in host.objects if names(path, [operator_type]) or not names(path, others)]


def _kernel_source(checkout: Checkout, stated: Definition) -> Path | None:
    folder, target = checkout.folder, checkout.target
    sources = [path for path in code_files(folder / "op_kernel") if path.suffix in SOURCE_SUFFIXES]
    sources.sort(key=lambda path: (target.excludes(path, folder), not target.owns(path, folder), len(path.parts)))
    usual = [f"{name}{end}" for end in ["_apt"] * (target == ASCEND_950) + [""] for name in (stated.type, folder.name)]
    for name in filter(None, (stated.kernel_file, *usual)):
        for path in sources:
            if simplified(path.stem) == simplified(Path(name).name):
                return path.resolve()
    kernels = {path: re.findall(r"\b__global__\b[^;{]*?\bvoid\s+(\w+)", cxx.read(path)) for path in sources}
    wanted = simplified(stated.kernel_function or stated.type)
    found = [path for path, names in kernels.items() if wanted in map(simplified, names)]
    with_a_kernel = [path for path, names in kernels.items() if names and not target.excludes(path, folder)]
    return found[0].resolve() if found else with_a_kernel[0].resolve() if len(with_a_kernel) == 1 else None
