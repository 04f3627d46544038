"""The `npu` device."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mhclab import arguments, chips
from mhclab.chips import Chip, ChipSpec
from mhclab.chips.profile import BUFFERS
from mhclab.devices import builds
from mhclab.devices.device import CACHES, Cache, Device
from mhclab.devices.launch import Launch, Placeholder
from mhclab.devices.npu import recipes, timing
from mhclab.devices.npu.binding import Binding
from mhclab.devices.npu.card import Card, open_card
from mhclab.devices.npu.proof import launch_and_prove
from mhclab.devices.npu.toolkit import driver_version
from mhclab.errors import DoesNotFit, KernelError

MOST_BLOCKS = 65535


class Npu(Device):
    """One card. Plans are made for its own chip, unless `chip` names another that fits inside it."""

    source = "measured"
    on_card = True
    caveat = "mhclab's authors have not run it on a card; `mhclab doctor` checks this one"

    def __init__(self, index: int = 0, chip: ChipSpec = None) -> None:
        self.index = arguments.size("index", index, least=0)
        self.name = f"npu:{self.index}"
        self._chip = None if chip is None else chips.chip(chip)

    @property
    def chip(self) -> Chip:  # type: ignore[override]
        return self._chip or open_card(self.index).chip

    @property
    def fingerprint(self) -> str:
        """The same for all cards of one kind in one kind of machine."""
        card = open_card(self.index)
        method = builds.digest(card.chip.facts, card.toolkit.stamp, recipes.own_digest(), Path(timing.__file__))
        return f"{card.soc_name}, CANN {card.toolkit.version}, driver {driver_version()}, {method}"

    @property
    def hardware(self) -> str:
        """The card's index counts only the cards that this process may see."""
        visible = re.findall(r"\d+", os.environ.get("ASCEND_RT_VISIBLE_DEVICES", ""))
        return f"npu:{int(visible[self.index])}" if self.index < len(visible) else self.name

    def prepare(self, launch: Launch) -> None:
        card = open_card(self.index)
        _require_its_code(card, launch)
        with card.locked():
            for printing in {False, not launch.kernel.trusted}:
                card.launcher(launch.kernel, launch.arguments, printing)
            timing.prepare(card)

    def run(self, launch: Launch) -> None:
        if any(isinstance(argument, Placeholder) for argument in launch.arguments):
            raise ValueError("a launch with placeholders can only be timed")
        card = open_card(self.index)
        with _card_memory(card) as held, card.locked():
            binding = _bind(card, launch, held, printing=not launch.kernel.trusted)
            if binding.call.launcher.has_run:
                card.launch(binding.call)
                card.wait()
            else:
                launch_and_prove(card, binding.call)
            binding.download_outputs()

    @contextmanager
    def timer(self, launch: Launch, cache: Cache) -> Iterator[Callable[[], float]]:
        arguments.choice("cache", cache, CACHES)
        card = open_card(self.index)
        with _card_memory(card) as held:
            with card.locked():
                timer = timing.Timer(card, _bind(card, launch, held, printing=False), cache, held)
            held.callback(timer.close)
            yield timer


@contextmanager
def _card_memory(card: Card) -> Iterator[ExitStack]:
    """Card memory, which is given back under the lock of the card."""
    held = ExitStack()
    try:
        yield held
    finally:
        with card.locked():
            held.close()


def _require_its_code(card: Card, launch: Launch) -> None:
    written_for, real = launch.kernel.architecture or launch.kernel.right_only_on, card.chip.architecture
    if written_for and written_for != real:
        raise DoesNotFit(f"{launch.kernel.name} is {written_for.name} code, and npu:{card.index} is an {real.name}")


def _bind(card: Card, launch: Launch, held: ExitStack, printing: bool) -> Binding:
    """Refuses first what would hang the card or overrun its buffers, since nothing on the card checks."""
    kernel, chip = launch.kernel, card.chip
    chip.require_vector_cores(kernel.name)
    _require_its_code(card, launch)
    for buffer in BUFFERS:
        if (planned := getattr(launch.chip, buffer)) > (real := getattr(chip, buffer)):
            raise DoesNotFit(f"the plan is for a chip with {buffer} = {planned}, and npu:{card.index} has {real}")
    launcher = card.launcher(kernel, launch.arguments, printing)
    if not 1 <= launch.blocks <= MOST_BLOCKS:
        raise KernelError(f"a launch takes 1 to {MOST_BLOCKS} blocks, not {launch.blocks}")
    cores = chip.vector_cores if kernel.kind == "vector" else chip.cube_cores
    if launch.blocks > cores and "MIX" in launcher.unit.kernel_type:
        raise KernelError(f"a mixed kernel cannot launch {launch.blocks} blocks on {cores} cores: it would hang")
    card.wait()  # for a kernel that Ctrl-C left running
    return Binding(card, launch, launcher, held)
