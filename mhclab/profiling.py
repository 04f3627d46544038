"""Where the time of one simulated launch goes."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mhclab import arguments, devices, ops, placement
from mhclab.chips import ChipSpec
from mhclab.devices import isolation
from mhclab.devices.device import Cache
from mhclab.devices.host import CORES_IN_BLOCK
from mhclab.devices.launch import Launch
from mhclab.devices.sim import Sim
from mhclab.devices.timing_columns import as_in_msprof
from mhclab.devices.vector_functions import VectorFunction, vector_functions
from mhclab.formatting import format_bytes, format_time, html_card, tag
from mhclab.rules import ConstantsSpec

if TYPE_CHECKING:
    import pandas as pd

PIPES = {
    "S": "the scalar unit",
    "MTE2": "copying in (MTE2)",
    "MTE1": "loading the cube (MTE1)",
    "M": "the cube",
    "V": "the vector unit",
    "FIX": "copying out of the cube (FIX)",
    "MTE3": "copying out (MTE3)",
}
EVENT_COLUMNS = ["core", "pipe", "name", "line", "start_us", "end_us", "busy_us", "instructions"]
CUBE_FLOPS_PER_CYCLE = 2 * 16**3
SATURATED = 0.8  # a resource that is busy for this share of the time is what limits it
NOTICEABLE = 0.05  # of the time
SHOWN_FUNCTIONS = 3
USERS_KERNEL_SECONDS = 60
CHECKED_BYTES = 16 * 2**20


def record(sim: Sim, launch: Launch, cache: Cache, detail: int) -> dict[str, Any]:
    """The sim's report, with instructions shorter than 1/`detail` of the whole merged, which bounds its size."""
    return sim.simulate(launch, cache, sim.time(launch, cache) / detail)


@dataclass(repr=False)
class Profile:
    """All of it is simulated."""

    title: str
    sim: Sim
    kind: str
    cache: str
    report: dict[str, Any]
    data_bytes: int  # inputs and outputs, each once
    written_bytes: int  # of those
    flops: int = 0  # that the result needs from the cube
    caveat: str = ""  # about the kernel

    source = "simulated"

    @classmethod
    def of(
        cls,
        launch: Launch,
        sim: Sim,
        cache: Cache = "cold",
        title: str = "",
        flops: int | None = None,
        detail: int = 1000,
        data_bytes: int | None = None,
    ) -> "Profile":
        if launch.kernel.trusted:
            report = record(sim, launch, cache, detail)
        else:
            report = isolation.call(record, sim, launch, cache, detail, timeout=USERS_KERNEL_SECONDS)
        if data_bytes is None:
            data_bytes = sum(getattr(argument, "nbytes", 0) for argument in launch.arguments)
        # What is moved again and again counts once, and what is never touched does not count.
        data_bytes = min(report["read_bytes"] + report["written_bytes"], data_bytes)
        written = min(data_bytes, report["written_bytes"])
        flops = report["cube_flops"] if flops is None else flops
        kernel = launch.kernel
        return cls(title or kernel.name, sim, kernel.kind, cache, report, data_bytes, written, flops, launch.caveat)

    @property
    def device(self) -> str:
        return self.sim.name

    @property
    def time_us(self) -> float:
        return self.report["time_us"]

    @property
    def hbm_bytes(self) -> int:
        """Read and written back."""
        return self.report["hbm_read_bytes"] + self.report["hbm_written_bytes"]

    @property
    def l2_bytes(self) -> int:
        """Read from L2 without going to HBM."""
        return max(0, self.report["read_bytes"] - self.report["hbm_read_bytes"])

    @cached_property
    def events(self) -> "pd.DataFrame":
        """A row for each stretch of work of one pipe of one core. `line` is in the kernel's source."""
        import pandas as pd

        events = pd.DataFrame(self.report["events"], columns=EVENT_COLUMNS)
        cubes, vectors = CORES_IN_BLOCK[self.kind]
        block, within = divmod(events.core, cubes + vectors)
        on_cube = within < cubes
        events["core"] = block.where(on_cube, block * vectors + within - cubes)
        events.insert(0, "unit", on_cube.map({True: "cube", False: "vector"}))
        return events

    @property
    def vector_functions(self) -> "pd.DataFrame":
        """On a 950, a row for each vector function and basic vector call, the longest first, with what limits it."""
        import pandas as pd

        return pd.DataFrame(vector_functions(self.report), columns=list(VectorFunction._fields))

    @cached_property
    def busy(self) -> dict[str, float]:
        """The share of the time that each shared resource works, and each pipe on the core where it works most."""
        by_core: dict[tuple[int, str], float] = {}
        for core, pipe, *_, busy_us, _count in self.report["events"]:
            by_core[core, pipe] = by_core.get((core, pipe), 0) + busy_us
        busy_us = {"HBM": self.report["hbm_busy_us"], "L2": self.report["l2_busy_us"]}
        for (_, pipe), total in by_core.items():
            busy_us[pipe] = max(busy_us.get(pipe, 0), total)
        return {name: min(busy_us[name] / self.time_us, 1) for name in ("HBM", "L2", *PIPES) if name in busy_us}

    @property
    def pipe_times(self) -> dict[str, float]:
        """Each pipe's time and ratio under msprof's column names, to set beside a row of a real op_summary.csv."""
        return as_in_msprof(self.report)

    @property
    def working_cores(self) -> tuple[int, int]:
        """How many cores of the kernel's main kind do more than start, and how many the chip has."""
        cubes, vectors = CORES_IN_BLOCK[self.kind]
        scalar_us = self._scalar_work_us
        working = {core for core, pipe, *_ in self.report["events"] if pipe != "S"}
        # A core without work still runs the start of the kernel, which is no more than a core with work runs.
        least_us = min((scalar_us[core] for core in working), default=NOTICEABLE * max(scalar_us.values()))
        working |= {core for core, us in scalar_us.items() if us > max(least_us, self._set_up_us)}
        cores = {core for core in working if core % (cubes + vectors) == 0}
        return len(cores), self.sim.chip.cube_cores if cubes else self.sim.chip.vector_cores

    @property
    def _set_up_us(self) -> float:
        return self.sim.timing.values["block_setup_cycles"] / self.sim.chip.cycles_per_us

    @cached_property
    def _block_starts_us(self) -> dict[int, list[float]]:
        """When each core starts to set itself up for each of its blocks."""
        starts: dict[int, list[float]] = {}
        for core, _, name, _, start_us, *_ in self.report["events"]:
            if name == "start of block":
                starts.setdefault(core, []).append(start_us)
        return starts

    @cached_property
    def _scalar_work_us(self) -> dict[int, float]:
        """Of each core, without its set-ups."""
        work_us = {core: -len(starts) * self._set_up_us for core, starts in self._block_starts_us.items()}
        for core, pipe, *_, busy_us, _count in self.report["events"]:
            if pipe == "S":
                work_us[core] += busy_us
        return work_us

    @property
    def _starting_us(self) -> float:
        """The longer of a core's wait with all its set-ups, and of handing out the blocks."""
        starts = self._block_starts_us.values()
        blocks = sum(map(len, starts)) / sum(CORES_IN_BLOCK[self.kind])
        dispatch_us = blocks * self.sim.timing.values["block_dispatch_ns"] / 1000
        return max(dispatch_us, *(each[0] + len(each) * self._set_up_us for each in starts))

    @property
    def _working(self) -> dict[str, float]:
        """`busy`, without the scalar unit's set-ups."""
        return self.busy | {"S": max(self._scalar_work_us.values()) / self.time_us}

    @property
    def limit(self) -> str:
        """One of "HBM", "L2", a pipe, "launch", or "latency" if the pipes mostly wait for each other."""
        working = self._working
        if self._starting_us / self.time_us >= max(0.5, *working.values()):
            return "launch"
        # Nothing can work before the cores have started, so only the time after that is judged.
        started_us = max(starts[0] for starts in self._block_starts_us.values()) + self._set_up_us
        running = 1 - started_us / self.time_us
        # A copy pipe counts as busy while it queues, so what it queues for comes first, and so does what it feeds.
        saturated = [name for name in ("HBM", "L2", "M", "V") if working.get(name, 0) >= SATURATED * running]
        busiest = max(saturated or working, key=working.__getitem__)
        return busiest if working[busiest] >= 0.6 * running else "latency"

    @property
    def roofline_us(self) -> float:
        """The least that any kernel could take: the cube at its rated speed, or each byte moved once."""
        chip, p = self.sim.chip, self.sim.timing.values_on(self.sim.chip)
        cycles_per_us = chip.cube_cores * chip.cycles_per_us
        read, written = self.data_bytes - self.written_bytes, self.written_bytes
        held = chip.l2_bytes * p["l2_usable_fraction"]
        # L2 keeps what it can of the output, and when warm of the input too.
        spared = min(held, self.data_bytes if self.cache == "warm" else written)
        hbm_us = min(self.data_bytes - spared, self.hbm_bytes) / p["hbm_gbps"] / 1000
        l2_us = max(read, written) / p["l2_bytes_per_cycle"] / cycles_per_us
        return max(hbm_us, l2_us, self.flops / CUBE_FLOPS_PER_CYCLE / cycles_per_us)

    @property
    def roofline_fraction(self) -> float:
        return self.roofline_us / self.time_us

    @property
    def bottleneck(self) -> str:
        limit, (working, cores) = self.limit, self.working_cores
        idle = f", and only {working} of {cores} cores have work" if 0 < working < cores else ""
        if limit == "launch":
            return f"Starting the kernel takes longer than its work{idle}."
        if limit == "latency":
            name, share = max(self._working.items(), key=lambda pair: pair[1])
            return f"The pipes take turns: the busiest, {PIPES.get(name, name)}, works {share:.0%} of the time{idle}."
        where = " on the busiest core" if limit in PIPES else ""
        return f"The limit is {PIPES.get(limit, limit)}, busy {self.busy[limit]:.0%} of the time{where}{idle}."

    @property
    def evidence(self) -> str:
        return "; ".join(filter(None, (f"simulated on {self.device}, {self.cache} L2", self.sim.caveat, self.caveat)))

    def _cold_code(self) -> list[str]:
        """A sentence on the wait for the kernel's code, if that is a noticeable part of the time."""
        fetch_us = self.report["fetch_us"]
        if fetch_us < NOTICEABLE * self.time_us:
            return []
        return [
            f"Each core first waits {format_time(fetch_us)} for the kernel's code. "
            "That is the same for every kernel, and a warm launch does not wait."
        ]

    def _set_up(self) -> list[str]:
        """A sentence on the set-up, if that alone makes the scalar unit look the busiest."""
        others = max(share for name, share in self.busy.items() if name != "S")
        if self.limit == "launch" or not self._working["S"] < others < self.busy["S"]:
            return []
        return [f"The scalar time includes a set-up of {format_time(self._set_up_us)} for each block, in any kernel."]

    def _facts(self) -> list[str]:
        fetched, written, back = (
            format_bytes(self.report[name]) for name in ("hbm_read_bytes", "written_bytes", "hbm_written_bytes")
        )
        pipe_times = (f"{name} {us:.4g}" for name, us in self.pipe_times.items() if us and name.endswith("_time(us)"))
        return [
            self.bottleneck,
            *self._cold_code(),
            *map(str, vector_functions(self.report)[:SHOWN_FUNCTIONS]),
            f"It reads {fetched} from HBM and {format_bytes(self.l2_bytes)} from L2, and writes {written}, "
            f"while L2 writes {back} back to HBM.",
            f"It reaches {self.roofline_fraction:.0%} of the roofline, which is {format_time(self.roofline_us)}.",
            f"In msprof's terms: {', '.join(pipe_times)}.",
            *self._set_up(),
        ]

    def summary(self) -> str:
        return "\n  ".join([f"{self.title}: {format_time(self.time_us)}, {self.evidence}", *self._facts()])

    def plot(self, ax: Any = None, cores: int = 3) -> Any:
        """The pipes of a few cores, over time. Takes and returns an Axes."""
        from mhclab.views.timeline import timeline

        return timeline(self.events, self._heading(), self.evidence, ax, cores)

    def _heading(self) -> str:
        return f"{self.title}: {format_time(self.time_us)}"

    def chrome_trace(self, path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """Chrome's trace format, which Perfetto opens: a process for each core, a thread for each pipe."""
        lanes = {pipe: number for number, pipe in enumerate(PIPES, 1)}
        entries: list[dict[str, Any]] = []
        for process, ((unit, core), events) in enumerate(self.events.groupby(["unit", "core"]), 1):
            entries.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": f"{unit} core {core}"}})
            for pipe in events["pipe"].unique():
                entries.append(
                    {"ph": "M", "name": "thread_name", "pid": process, "tid": lanes[pipe], "args": {"name": pipe}}
                )
            for e in events.itertuples():
                details = {"line": e.line, "instructions": e.instructions, "busy_us": e.busy_us}
                place = {"pid": process, "tid": lanes[e.pipe], "ts": e.start_us, "dur": e.end_us - e.start_us}
                entries.append({"ph": "X", "name": e.name, **place, "args": details})
        trace = {
            "traceEvents": entries,
            "displayTimeUnit": "ns",
            "otherData": {"kernel": self.title, "evidence": self.evidence},
        }
        if path is not None:
            from mhclab.files.documents import write_text

            write_text(Path(path), json.dumps(trace))
        return trace

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from mhclab.views.report import figure_html

        picture = figure_html(self.plot().figure)
        facts = (tag("p", fact) for fact in self._facts())
        return html_card(self._heading(), *facts, picture, aside=self.evidence)


def profile(
    op: str | ops.Operator,
    shape: Mapping[str, Any] | None = None,
    device: devices.DeviceSpec = None,
    cache: str = "cold",
    *,
    chip: ChipSpec = None,
    constants: ConstantsSpec = None,
    detail: int = 1000,
    **given: Any,
) -> Profile:
    """Simulate one shape. Keywords are more of its arguments, or fields of the plan to force.

    Instructions shorter than 1/`detail` of the whole time are merged into one event.
    """
    operator, chip = placement.for_device(op, device or "sim", chip)
    sim = devices.get(device or "sim", chip)
    if not isinstance(sim, Sim):
        raise ValueError(f"device must be a sim, not {sim.name}: only the model sees inside a kernel")
    if not (shape is None or hasattr(shape, "keys")):
        raise TypeError(f"shape must map {', '.join(operator.arguments)} to values, not {shape!r:.80}")
    sim, cache = sim.in_state(cache)
    forced = {name: given.pop(name) for name in operator.plan_fields if name in given}
    shape = {**({} if shape is None else shape), **given}
    case = operator.case(shape, forced, sim.chip, constants)
    launch = case.launch()
    if not launch.kernel.trusted and case.data_bytes <= CHECKED_BYTES:  # or a faulty kernel would get a clean timeline
        isolation.call(case.check, sim, timeout=USERS_KERNEL_SECONDS)
    title = f"{operator.name}({', '.join(f'{name}={value}' for name, value in (shape | forced).items())})"
    detail = arguments.size("detail", detail, most=100_000)
    return Profile.of(launch, sim, cache, title, case.flops or None, detail, case.data_bytes)
