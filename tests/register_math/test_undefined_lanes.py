"""Undefined bytes of a source make exactly those bytes of the result undefined that depend on them."""

import numpy as np
import pytest

from mhclab.errors import KernelError

from .building import build
from .rounds import AT_START, RECORD

SHORT_NAMES = {"F": "One<float>", "H": "One<half>", "W": "One<uint32_t>", "L": "Two<int64_t>", "B": "One<uint8_t>"}
TRAITS = "".join(
    f"static constexpr CastTrait {name}{{RegLayout::{name.upper()}, SatMode::SAT, ZEROING, RoundMode::CAST_RINT}}; "
    for name in ("zero", "one")
)
NONE = range(0)

# A statement, the undefined bytes of `a`, and those of `t` afterwards. The mask `m` is on for the first 128 bytes.
ROWS = [
    ("Add(t(F), a(F), b(F), m)", [9, 200], range(8, 12)),
    ("Add<float, MERGING>(a(F), b(F), b(F), m); Move(t(F), a(F))", [9, 200], [200]),
    ("MulAddDst(a(H), b(H), b(H), m); Move(t(H), a(H))", [9, 200], range(8, 10)),
    ("Exp(t(H), a(H), m)", [126, 128], range(126, 128)),
    ("Mul(t(L), b(L), a(L), m)", [256 + 9, 200], range(8, 12)),
    ("Add(p, t(W), a(W), b(W), m); AddC(p, t(W), b(W), b(W), p, m)", [9, 200], range(8, 12)),
    ("Mull(u(W), t(W), a(W), b(W), m)", [9, 200], range(8, 12)),
    # Results that cannot depend on the undefined bits.
    ("Xor(t(W), a(W), a(W), m)", [9], NONE),
    ("Muls(t(W), a(W), 0, m)", [9], NONE),
    ("Muls(t(F), a(F), 0.0f, m)", [9], range(8, 12)),  # the lane may be NaN
    ("Duplicate(b(W), 0xffff); And(t(W), a(W), b(W), m)", [9, 10], [9]),
    ("ShiftLefts(t(W), a(W), int16_t(16), m)", [9, 10, 11], [11]),
    ("ShiftRights(t(W), a(W), int16_t(4), m)", [9], [8, 9]),
    # Masks.
    ("Select(t(F), b(F), a(F), m)", [9, 200], [200]),
    ("Compare(p, a(F), b(F), m); Select(t(F), b(F), b(F), p)", [9, 200], range(8, 12)),
    ("Compares(p, a(F), 0.0f, m); Duplicate(t(F), 1.0f, p)", [9, 200], range(8, 12)),
    ("Compare(p, a(L), b(L), m); Abs(t(F), b(F), p)", [256 + 9], range(8, 12)),
    # Casts.
    ("Cast<float, half, zero>(t(F), a(H), m)", [2, 9, 200], range(8, 12)),
    ("Cast<float, half, one>(t(F), a(H), m)", [2, 9, 202], range(4)),
    ("Cast<half, float, one>(t(H), a(F), m)", [9, 200], range(10, 12)),
    ("Cast<uint8_t, uint32_t, one>(t(B), a(W), m)", [11], [9]),
    ("Cast<int4x2_t, half, one>(t(One<int4x2_t>), a(H), m)", [11], [9]),
    ("Cast<float, int64_t, zero>(t(F), a(L), m)", [256 + 9], range(8, 12)),
    ("ExpSub(t(F), b(H), a(H), m)", [2, 9], range(8, 12)),
    # Reductions.
    ("Reduce(t(F), a(F), m)", [200], NONE),
    ("Reduce(t(F), a(F), m)", [9], range(4)),
    ("Reduce<ReduceType::MAX>(t(H), a(H), m)", [9], range(4)),
    ("Reduce<ReduceType::MIN>(t(L), a(L), m)", [256 + 9], range(8)),
    ("ReduceDataBlock(t(F), a(F), m)", [70, 200], range(8, 12)),
    ("PairReduceElem(t(H), a(H), m)", [9, 200], range(4, 6)),
    (
        "Histograms<uint8_t, uint16_t, HistogramsBinType::BIN0, HistogramsType::FREQUENCY>(t(One<uint16_t>), a(B), m)",
        [200],
        NONE,
    ),
    # Moves.
    ("Duplicate(t(F), a(F), m)", [4], NONE),
    ("Duplicate(t(F), a(F), m)", range(4), range(128)),
    ("Interleave(t(H), u(H), b(H), a(H))", [9, 200], [19]),
    ("DeInterleave(t(H), u(H), b(H), a(H))", [9, 10], [128 + 5]),
    ("Pack(t(One<uint16_t>), a(W))", [9, 10], [5]),
    ("UnPack(t(W), a(One<uint16_t>))", [9, 200], [17]),
    ("Arange(b(One<int32_t>), 1); Gather(t(F), a(F), b(W))", [9], [5]),
    ("Gather(t(F), b(F), a(W))", [9], range(8, 12)),
    ("Not(p, m, all); Squeeze(t(F), a(F), p)", [9, 200], [72]),
    ("Compare<float, CMPMODE::NE>(p, a(F), b(F), m); Unsqueeze(t(W), p)", [9], range(12, 256)),
]


def on_the_bench(statement, undefined):
    """The bytes of `t` that the mask `c` picks are all that is stored."""
    for short, name in SHORT_NAMES.items():
        statement = statement.replace(f"({short})", f"({name})")
    byte = "One<uint8_t>"
    start = f"{byte} unwritten, numbers; MaskReg all = CreateMask<uint8_t>(); Arange((One<int8_t>&)numbers, 0); "
    for at in undefined:
        start += f"Compares(p, numbers, {at % 256}, all); Move(bench.registers[{4 + at // 256}], unwritten, p); "
    end = f"Max(t({byte}), t({byte}), t({byte}), c); p = all; "
    end += "for (int index = 1; index < 8; ++index) Duplicate(bench.registers[index], 0)"
    return f"{TRAITS}{start}{statement}; {end}"


@pytest.fixture(scope="module")
def run():
    return build([on_the_bench(statement, undefined) for statement, undefined, _ in ROWS])


@pytest.mark.parametrize("number", range(len(ROWS)), ids=[row[0] for row in ROWS])
def test_only_the_bytes_that_depend_on_undefined_ones_are_undefined(run, number):
    def store(chosen):
        record = np.zeros(1, RECORD)
        record["statement"], record["control"], record["b"] = number, AT_START, 1
        record["m"], record["c"] = (np.packbits(bits, bitorder="little") for bits in (np.arange(256) < 128, chosen))
        run(record)

    undefined = list(ROWS[number][2])
    store(~np.isin(np.arange(256), undefined))
    for at in {*undefined[:1], *undefined[-1:]}:
        with pytest.raises(KernelError, match=f"uninitialised read.* reaches byte {at} "):
            store(np.arange(256) == at)
