"""Instructions that compare, choose and move elements, and the copies, against NumPy."""

import operator

import numpy as np
import pytest

RELATIONS = {name: getattr(operator, name.lower()) for name in ("LT", "GT", "EQ", "LE", "GE", "NE")}
F = {"t": "AS(float, t)", "a": "AS(float, a)", "b": "AS(float, b)", "gm": "Global<float>(memory)[2048]"}
LISTS = """LocalTensor<{0}> to[16], from[16];
    for (int row = 0; row < 16; ++row) to[row] = AS({0}, t[row * 32]), from[row] = AS({0}, a[row * 64]);
    TransDataTo5HD(to, from, {{true, false, 2, 16, 1}})"""
SLICES = "SliceInfo to[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}}, from[] = {{3, 23, 5, 1, 40}, {1, 3, 1, 1, 4}}; "
COUNTER = "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(150); "
WAIT = "PipeBarrier<PIPE_ALL>(); "


def bits(flags):
    return np.packbits(flags, bitorder="little")


def chosen(c, count=256):
    return np.unpackbits(c.view(np.uint8), bitorder="little")[:count].astype(bool)


def padded(rows, left, right, value):
    return np.pad(rows, ((0, 0), (left, right)), constant_values=value)


# What the target starts with afterwards, from the float sources a and b. Slot c has offsets, which also serve as bits.
CASES = {
    **{
        f"Compare(t, {{a}}, {{b}}, CMPMODE::{name}, 128)": lambda a, b, c, holds=holds: bits(holds(a, b)[:128])
        for name, holds in RELATIONS.items()
    },
    "Compares(t, {a}, 1.0f, CMPMODE::GE, 64, 2, {{1, 1, 8, 16}})": lambda a, b, c: bits(np.r_[a[:64], a[128:192]] >= 1),
    "CompareScalar(t, AS(int32_t, c), 64, CMPMODE::EQ, 256)": lambda a, b, c: bits(c[:256] == 64),
    "Compare({a}, {b}, CMPMODE::LT, 64, {{}}); GetCmpMask(t)": lambda a, b, c: bits(a[:64] < b[:64]),
    "Select({t}, c, {a}, {b}, SELMODE::VSEL_TENSOR_TENSOR_MODE, 200)": lambda a, b, c: np.where(
        chosen(c, 200), a[:200], b[:200]
    ),
    "Select({t}, c, {a}, 7.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64, 4, {{}})": lambda a, b, c: np.where(
        chosen(c), a[:256], 7
    ),
    "Select({t}, c, {a}, {b}, SELMODE::VSEL_CMPMASK_SPR, 256)": lambda a, b, c: np.where(
        np.tile(chosen(c, 64), 4), a[:256], b[:256]
    ),
    "SetCmpMask(c); Select<float, SELMODE::VSEL_CMPMASK_SPR>({t}, {a}, {b}, 1, {{}})": lambda a, b, c: np.where(
        chosen(c, 64), a[:64], b[:64]
    ),
    "CreateVecIndex({t}, -2.5f, 100)": lambda a, b, c: np.arange(100, dtype=np.float32) - 2.5,
    "CreateVecIndex(AS(int16_t, t), 5, 128, 2, 1, 8)": lambda a, b, c: np.arange(5, 261, dtype=np.int16),
    "Brcb({t}, {a}, 2, {{1, 8}})": lambda a, b, c: a[:16].repeat(8),
    "Copy({t}, {a}, 8, 5, {{1, 1, 1, 3}})": lambda a, b, c: a[:120].reshape(5, 24)[:, :8],
    "SetMaskCount(); Copy({t}, {a}, 80, 2, {{1, 2, 10, 1}})": lambda a, b, c: np.stack([a[:160], a[8:168]]).reshape(
        2, 10, 16
    )[..., :8],
    "Gather({t}, {a}, AS(uint32_t, c), 12, 100)": lambda a, b, c: a[c[:100] // 4 + 3],
    "Gatherb(AS(uint32_t, t), AS(uint32_t, a), AS(uint32_t, c), 2, {{1, 8}})": lambda a, b, c: a.reshape(-1, 8)[
        c[:16] // 32
    ],
    "uint64_t n; GatherMask({t}, {a}, 2, false, 0, {{1, 3, 8, 0}}, n); assert(n == 96)": lambda a, b, c: a[1:192:2],
    "uint64_t n; GatherMask({t}, {a}, AS(uint32_t, c), true, 250, {{1, 1, 0, 0}}, n)": lambda a, b, c: a[:250][
        chosen(c, 250)
    ],
    "Transpose(AS(uint16_t, t), AS(uint16_t, a))": lambda a, b, c: a.view(np.uint16)[:256].reshape(16, 16).T,
    "Transpose({t}, {a}, c, {{2, 3, 4, 6, TransposeType::TRANSPOSE_NCHW2NHWC}})": lambda a, b, c: (
        a[:144].reshape(2, 3, 24).swapaxes(1, 2)
    ),
    "Transpose({t}, {a}, c, {{2, 3, 4, 6, TransposeType::TRANSPOSE_NHWC2NCHW}})": lambda a, b, c: (
        a[:144].reshape(2, 24, 3).swapaxes(1, 2)
    ),
    LISTS.replace("{0}", "half"): lambda a, b, c: a.view(np.uint16)[:512].reshape(16, 32).T,
    LISTS.replace("{0}", "float"): lambda a, b, c: a[:256].reshape(16, 16).T,
    LISTS.replace("{0}", "int8_t"): lambda a, b, c: padded(
        a.view(np.int8)[:1024].reshape(16, 4, 16)[:, ::2].reshape(16, 32).T, 16, 0, 0
    ),
    COUNTER + "WholeReduceSum<float, false>({t}, {a}, 0, 1, 1, 1, 8)": lambda a, b, c: np.add.reduceat(
        a[:150], [0, 64, 128]
    ),
    "DataCopy({t}, {a}, {{3, 2, 1, 0}})": lambda a, b, c: a[:72].reshape(3, 24)[:, :16],
    WAIT + "DataCopy({t}, {gm}, {{3, 2, 1, 0}})": lambda a, b, c: a[:72].reshape(3, 24)[:, :16],
    WAIT + "DataCopyPad({t}, {gm}, {{4, 20, 8, 0, 0}}, {{true, 2, 1, 9.0f}})": lambda a, b, c: padded(
        a[:28].reshape(4, 7)[:, :5], 2, 1, 9
    ),
    WAIT + "SetPadValue(4.0f); DataCopyPad({t}, {gm}, {{2, 12, 0, 0}}, {{false, 0, 5, 0}})": lambda a, b, c: padded(
        a[:6].reshape(2, 3), 0, 5, 4
    ),
    WAIT + "DataCopy({t}, {gm}, {{1, 3, 13, 0, 20, 3, 1, 0}})": lambda a, b, c: (
        padded(a[:60].reshape(3, 20)[:, :13], 0, 3, 0).reshape(3, 2, 8).swapaxes(0, 1)
    ),
    WAIT + SLICES.replace("{", "{{").replace("}", "}}") + "DataCopy({t}, {gm}, to, from, 2)": lambda a, b, c: a[
        :160
    ].reshape(4, 40)[1::2][:, np.r_[3:11, 16:24]],
}
# These write to slot t in global memory, which is then loaded again.
STORES = {
    "DataCopyPad(out, {a}, {{3, 20, 1, 0, 0}})": lambda a, b, c: a[:48].reshape(3, 16)[:, :5],
    "DataCopy(out, {a}, Nz2NdParamsFull{{1, 3, 32, 1, 3, 32, 1}})": lambda a, b, c: (
        a[:96].reshape(2, 3, 16).swapaxes(0, 1)
    ),
    "InitOutput(out, 13, 2.5f)": lambda a, b, c: np.full(13, 2.5, np.float32),
    "SetAtomicAdd<float>(); DataCopy(out, {a}, 64); DataCopy(out, {b}, 64); SetAtomicNone()": lambda a, b, c: (a + b)[
        :64
    ],
    "SetAtomicMax<float>(); DataCopy(out, {a}, 64); DisableDmaAtomic()": lambda a, b, c: np.maximum(a, 0)[:64],
    "SetAtomicMin<int16_t>(); DataCopy(out, {a}, 64); SetAtomicNone()": lambda a, b, c: np.minimum(a.view(np.int16), 0)[
        :128
    ],
}
CASES |= {
    f"auto out = Global<float>(memory); {WAIT}{store}; {WAIT}DataCopy({{t}}, out, 2048)": how
    for store, how in STORES.items()
}


@pytest.fixture(scope="module")
def run(one_liners):
    return one_liners(statement.format(**F) for statement in CASES)


@pytest.mark.parametrize("statement", CASES)
def test_the_target_holds_what_numpy_gives(run, rng, statement):
    a, b = rng.integers(-3, 4, (2, 1024)).astype(np.float32)
    if "Compare" not in statement and "Reduce" not in statement:
        a += rng.random(1024, np.float32)
    c = rng.integers(0, 64, 1024, np.uint32) * np.uint32(32)
    expected = np.ascontiguousarray(CASES[statement](a, b, c)).ravel().view(np.uint8)
    result = run(statement.format(**F), a[:0], a, b, c)[0]
    assert np.array_equal(result[: expected.size], expected)
    assert not result[expected.size :].any()
