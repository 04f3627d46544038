"""The cost model as one C++ function for upstream's host code. Tests hold it to the Python on a million shapes."""

import textwrap
from string import Template
from typing import Any

from mhclab.operators.matmul.cost_constants import COEFFICIENTS

_FUNCTION = Template("""\
// Prices a short list of plans, and replaces the handlers' choice if one saves $margin of the time. From mhclab.
inline void $name(TilingParams& p, const PlatformInfo& chip)
{
$coefficients
    // These shapes were slower with the model's plan.
$exceptions
    struct Plan { int64_t m1, n1, k1, parts; bool streams, padA, padB; };
    struct Load { double bytes, raggedRows, misalignedLines, pages; };
    const int64_t m = p.m, n = p.n, k = p.k, cores = chip.coreNum, strideA = p.strideA, strideB = p.strideB;
    const uint64_t serial = p.tilingKey.value >> 56;
    if (serial > 4 || p.paddingTagC || std::max(strideA, strideB) >= $stride_limit) return;
    const auto up = [](int64_t size, int64_t unit) { return (size + unit - 1) / unit; };
    const auto overlapped = [](double a, double b) { return a + b - 0.98 * ((a + b - (a > b ? a - b : b - a)) / 2); };
    const auto fits = [&](int64_t m1, int64_t n1, int64_t k1) {
        return uint64_t(4 * (m1 + n1) * k1) <= chip.l1Size && uint64_t(4 * m1 * n1) <= chip.l0CSize;
    };
    // One operand's tile, in one step along k. A padded operand is aligned, and in L2.
    const auto load = [&](int64_t size, double side, double depth, bool kIsInner, int64_t stride, bool padded) {
        const double rows = kIsInner ? side : depth, rowBytes = 2 * (kIsInner ? depth : side);
        if (padded) return Load{rows * rowBytes, 0, 0, 0};
        const int64_t pitch = 2 * stride, outer = kIsInner ? size : k;
        const bool conflicts = stride > $conflict_inner && stride % $conflict_inner == 0 && outer >= $conflict_outer;
        const int halvings = (pitch % 512 > 0) + (pitch % 256 > 0) + (pitch % 128 > 0) + (pitch % 64 > 0);
        return Load{rows * rowBytes * (conflicts ? $conflict : 1.0), rows * halvings,
                    pitch % 32 ? rows * std::max(rowBytes / 512, 1.0) : 0.0,
                    rows * std::max(rowBytes, double(std::min<int64_t>(pitch, 4096))) / 4096};
    };
    const auto offHalfLines = [](int64_t by) { return (2 * (by % 256 > 0) + (by % 128 > 0) + (by % 64 > 0)) / 4.0; };
    const auto microseconds = [&](const Plan& plan) {
        const int64_t down = up(m, plan.m1), across = up(n, plan.n1), tileSteps = up(k, plan.k1);
        const int64_t tasks = down * across * plan.parts, taskSteps = up(tileSteps, plan.parts);
        const int64_t waves = plan.streams ? tasks / cores : up(tasks, cores);
        const int64_t tail = plan.streams ? tasks - waves * cores : 0, ownSteps = waves * taskSteps;
        const double sharedSteps = up(tail * tileSteps, cores), steps = ownSteps + sharedSteps;
        const double blocks = plan.streams ? cores : std::min(tasks, cores), depth = double(k) / tileSteps;
        const double rows = tasks > cores ? double(m) / down : std::min(m, plan.m1), high = std::max(rows, 16.0);
        const double cols = tasks > cores ? double(n) / across : std::min(n, plan.n1), wide = std::max(cols, 16.0);
        // Of the cores that share a tile, one leads for most of the way, and waits for HBM.
        const auto misses = [&](int64_t sharers, bool isLarger) {
            const double leading = isLarger ? 1 - double($swizzle_offset * (sharers - 1)) / taskSteps
                                            : (1 - double(cores) / taskSteps) / std::max<int64_t>(waves, 1);
            return ownSteps * std::max(1.0 / sharers, leading) + sharedSteps / sharers;
        };
        const Load a = load(m, rows, depth, !p.layoutTagA, strideA, plan.padA);
        const Load b = load(n, cols, depth, p.layoutTagB, strideB, plan.padB);
        const double pages = (a.pages * misses(across, m > n) + b.pages * misses(down, m <= n)) / steps;
        const double padded = 2.0 * k * (m * plan.padA + n * plan.padB), l2Bytes = 2 * (rows + cols) * depth * blocks;
        const double hbmBytes = 2.0 * k * (m + n) - padded + 3 * std::max(0.0, padded - $l2_bytes / 2.5);
        const double summed = plan.parts > 1 ? plan.parts * m * n : (cores + tail) * rows * cols * (tail > 0);
        const double port = (a.bytes + b.bytes) / loadGbps + (a.raggedRows + b.raggedRows) * raggedRowNs +
                            (a.misalignedLines + b.misalignedLines) * misalignedNs;
        const double memory = overlapped(hbmBytes / steps / hbmGbps, l2Bytes / l2Gbps);
        const double fetch = overlapped(overlapped(port, pages * pageNs), memory);
        const double multiply = overlapped(high * wide * depth / 4096 * fractalNs, 2 * wide * depth / l0Gbps);
        // Two steps are under way at a time, and nothing hides the first fetch or the last product.
        const double step = overlapped(overlapped(fetch, multiply), (latencyNs + fetch + multiply) / 2);
        const double first = overlapped(port, l2Bytes / hbmGbps), stored = 2 * rows * cols * (waves + (tail > 0));
        const int64_t item = plan.parts > 1 ? 4 : 2;
        const double ofRows = offHalfLines(item * p.strideC);
        const double ragged = across > 1 ? std::max(ofRows, offHalfLines(item * plan.n1)) : ofRows * (p.strideC > p.n);
        const double storing = stored / storeGbps + rows * waves * ragged * mergeNs;
        const double ends = first + multiply - overlapped(first, multiply) + storing;
        const double fixed = launchUs + blocks * blockUs + ((padded > 0) + (summed > 0)) * handoverUs;
        return fixed + (steps * step + ends + (padded / padGbps + 4 * summed / sumGbps)) / 1000;
    };

    Plan best{p.m1, p.n1, p.k1, p.splitkFactor, serial == 4, p.paddingTagA != 0, p.paddingTagB != 0};
    const double ownUs = microseconds(best);
    double leastUs = ownUs;
    // A tile far smaller than both L0C and a core's share of the product only multiplies the loads.
    const int64_t widest = std::min<int64_t>(16 * up(m, 16), 256) * std::min<int64_t>(16 * up(n, 16), 256);
    const int64_t share = std::min({m * n / cores, int64_t(chip.l0CSize / 4), widest});
    const bool mayPadA = m <= n || strideA % 256 > 0, mayPadB = m > n || strideB % 256 > 0, denseC = p.strideC == p.n;
    int64_t earlierM1 = 0;
    for (const int64_t tallest : {384, 256, 128, 64}) {
        const int64_t m1 = 16 * up(up(m, up(m, tallest)), 16);
        for (const int64_t width : {256, 192, 128, 96, 64, 32}) {
            int64_t n1 = std::min(width, 16 * up(n, 16)), k1 = $deepest_k1;
            if (m1 == earlierM1 || 5 * m1 * n1 < 2 * share) continue;
            while (k1 >= $shallowest_k1 && !fits(m1, n1, k1)) k1 /= 2;
            if (k1 < $shallowest_k1 && !fits(m1, n1, k1 = $fallback_k1)) continue;
            const int64_t tiles = up(m, m1) * up(n, n1), parts = denseC ? std::min(cores / tiles, up(k, k1)) : 1;
            const bool canStream = tiles > cores && tiles % cores > 0;
            for (int shares = 0; shares <= (parts > 1 || canStream); ++shares) {
                for (int pads = 0; pads < 4; ++pads) {
                    const bool padA = pads >= 2, padB = pads % 2;
                    if (padA > mayPadA || padB > mayPadB) continue;
                    const Plan plan{m1, n1, k1, std::max<int64_t>(shares * parts, 1), shares && canStream, padA, padB};
                    if (const double us = microseconds(plan); us < leastUs) best = plan, leastUs = us;
                }
            }
        }
        earlierM1 = m1;
    }
    if (1 - leastUs / ownUs < $margin) return;
    for (const auto& shape : exceptions)
        if (shape[0] == m && shape[1] == n && shape[2] == k) return;

    const bool usesEveryCore = best.streams || best.padA || best.padB;
    p.m1 = best.m1, p.n1 = best.n1, p.k1 = best.k1, p.splitkFactor = best.parts;
    p.paddingTagA = 3 * best.padA, p.paddingTagB = 3 * best.padB;
    p.blockDim = usesEveryCore ? cores : std::min(up(m, best.m1) * up(n, best.n1) * best.parts, cores);
    const uint8_t kernel = best.streams ? 4 : best.parts > 1 ? 3 : usesEveryCore ? 2 : 0;
    p.tilingKey.SetTilingKey(kernel, p.layoutTagA, p.layoutTagB, 0, p.paddingTagA, p.paddingTagB, 0);
}
""")
_SHARED = "stride_limit conflict_inner conflict_outer swizzle_offset l2_bytes deepest_k1 shallowest_k1 fallback_k1"
_WIDTH = 116


def definition(c: Any, name: str) -> str:
    """Empty if the model is off."""
    if not c.cost_margin:
        return ""
    coefficients = ", ".join(f"{_camel_case(one)}\0=\0{getattr(c, one)!r}" for one in COEFFICIENTS)
    sizes = c.cost_exceptions
    shapes = ", ".join(f"{{{sizes[at]},{sizes[at + 1]},{sizes[at + 2]}}}" for at in range(0, len(sizes), 3))
    return _FUNCTION.substitute(
        {one: getattr(c, one) for one in _SHARED.split()},
        name=name,
        margin=repr(c.cost_margin),
        conflict=repr(c.cost_conflict),
        coefficients=_wrapped(f"constexpr double {coefficients};").replace("\0", " "),
        exceptions=_wrapped(f"static constexpr uint32_t exceptions[][3] = {{{shapes}}};"),
    )


def _camel_case(name: str) -> str:
    first, *rest = name.removeprefix("cost_").split("_")
    return first + "".join(map(str.capitalize, rest))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)
