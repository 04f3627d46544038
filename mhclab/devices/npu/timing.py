"""Timing a launch with events, on a card that is at its full clock and never waits for the host."""

import math
import statistics
import time
import warnings
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from mhclab.devices import builds
from mhclab.devices.device import Cache
from mhclab.devices.launch import Kernel
from mhclab.devices.npu.binding import number
from mhclab.devices.npu.card import Call, Card, Word
from mhclab.devices.npu.recipes import ACL

UPKEEP = ACL / "upkeep.cpp"
TILE_BYTES = 65536  # upkeep.cpp's
L2_MULTIPLE = 1.5  # of L2 is written, and as much read, to empty it
IDLE_S = 0.5  # after this long without a timing, the clock may have dropped
LEAST_WARM_UP_US, MOST_WARM_UP_US = 300_000, 3_000_000
PROBE_ROUNDS = 65536  # about 10 ms
STEADY = 0.01  # three probes this close together mean that the clock has stopped rising
BATCH_US, MOST_REPEATS = {"warm": 500, "cold": 100}, {"warm": 100, "cold": 8}
FIRST_HOLD_ROUNDS, MOST_HOLD_US, HOLD_ATTEMPTS = 1024, 250_000, 6
HOLD_START, HOLD_END = 0, 1  # events; the launches use those after them


@cache
def upkeep_kernel(name: str) -> Kernel:
    return Kernel(name, "vector", UPKEEP, Path(), builds.digest(UPKEEP))  # there is no build for the host


def _upkeep(card: Card, name: str, *words: Word) -> Call:
    launcher = card.launcher(upkeep_kernel(name), printing=False)
    return Call(launcher, card.chip.vector_cores, (Word * len(words))(*words))


class Timer:
    """Each call gives one sample in µs: the mean of a batch of launches."""

    def __init__(self, card: Card, call: Call, cache: Cache, held: ExitStack) -> None:
        self._card, self._call, self._closed = card, call, False
        self._busy = _upkeep(card, "mhclab_keep_busy", Word())
        self._evict = None
        if cache == "cold":
            tiles = math.ceil(L2_MULTIPLE * card.chip.l2_bytes / TILE_BYTES)
            scratch = held.enter_context(card.scratch("evicting L2", 2 * tiles * TILE_BYTES))
            self._evict = _upkeep(card, "mhclab_evict_l2", Word(scratch), number(tiles))
        self._hold_rounds, self._attempts, self._repeats = FIRST_HOLD_ROUNDS, HOLD_ATTEMPTS, 1
        card.launch(call)  # the first launch loads the kernel
        card.wait()
        self._repeats = min(math.ceil(BATCH_US[cache] / max(self(), 1)), MOST_REPEATS[cache])

    def __call__(self) -> float:
        with self._card.turn():
            if self._closed:
                raise ValueError("the timer is closed, and its memory on the card has been freed")
            if time.monotonic() - self._card.last_busy > IDLE_S:
                self._warm_up()
            intervals = self._run_held()
            self._card.last_busy = time.monotonic()
            return sum(self._card.microseconds_between(*interval) for interval in intervals) / self._repeats

    def close(self) -> None:
        self._closed = True

    def _warm_up(self) -> None:
        """Short kernels do not raise the clock, and ACL does not report it: fixed work is timed until it is steady."""
        probes: list[float] = []
        while sum(probes) < MOST_WARM_UP_US and len(probes) < 1000:
            self._hold(PROBE_ROUNDS)
            self._card.wait()
            probes.append(self._card.microseconds_between(HOLD_START, HOLD_END))
            last = probes[-3:]
            if sum(probes) >= LEAST_WARM_UP_US and max(last) - min(last) <= STEADY * statistics.mean(last):
                return

    def _hold(self, rounds: int) -> None:
        self._busy.words[0] = number(rounds)
        self._card.record(HOLD_START)
        self._card.launch(self._busy)
        self._card.record(HOLD_END)

    def _run_held(self) -> list[tuple[int, int]]:
        """A launch can cost the host more than the kernel costs the card, and events would count the gaps.

        So the stream is kept busy while the batch is queued. If the host took longer than that, the hold is
        lengthened and the batch run again.
        """
        for _ in range(self._attempts):
            start = time.perf_counter()
            self._hold(self._hold_rounds)
            intervals = self._queue_batch()
            host_us = (time.perf_counter() - start) * 1e6
            self._card.wait()
            hold_us = self._card.microseconds_between(HOLD_START, HOLD_END)
            if host_us < hold_us:
                return intervals
            self._hold_rounds = math.ceil(self._hold_rounds * min(2 * host_us, MOST_HOLD_US) / max(hold_us, 1))
        warnings.warn("launches on this card wait for the stream, so its times include the host's", stacklevel=3)
        self._hold_rounds, self._attempts = FIRST_HOLD_ROUNDS, 1
        return intervals

    def _queue_batch(self) -> list[tuple[int, int]]:
        """The pairs of events between which the timed launches lie."""
        card = self._card
        if self._evict is None:
            card.launch(self._call)  # another timer may have run since the last sample
            batches, repeats = 1, self._repeats
        else:
            batches, repeats = self._repeats, 1
        intervals = [(HOLD_END + 1 + 2 * batch, HOLD_END + 2 + 2 * batch) for batch in range(batches)]
        for first_event, last_event in intervals:
            if self._evict is not None:
                card.launch(self._evict)
            card.record(first_event)
            card.launch(self._call, repeats)
            card.record(last_event)
        return intervals
