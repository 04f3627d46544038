"""Masks, loads and stores of the register API against NumPy.

A case is a few statements in a vector function, and a function that does the same to the bytes of UB. UB has four
slots: `t` for results, `a` and `b` with random bytes, and `c`, which starts with the bits of the mask `m`. A case that
makes a mask stores it with a plain StoreAlign.
"""

import numpy as np
import pytest

import mhclab

SLOT = 2048
TYPES = {
    1: [
        "uint8_t",
        "int8_t",
        "bool",
        "fp8_e4m3fn_t",
        "fp8_e5m2_t",
        "fp8_e8m0_t",
        "fp4x2_e2m1_t",
        "fp4x2_e1m2_t",
        "hifloat8_t",
    ],
    2: ["uint16_t", "int16_t", "half", "bfloat16_t"],
    4: ["uint32_t", "int32_t", "complex32", "float"],
    8: ["complex64", "uint64_t", "int64_t"],
}
EVERY_TYPE = [(name, size) for size, names in TYPES.items() for name in names]
ONE_OF_EACH_SIZE = [(names[-1], size) for size, names in TYPES.items()]
UPDATE = "PostLiteral::POST_MODE_UPDATE"
BLOCKS = "DataCopyMode::DATA_BLOCK_COPY"
OLD_NAMES = {
    "LoadAlign": "DataCopy",
    "StoreAlign": "DataCopy",
    "LoadUnAlign": "DataCopyUnAlign",
    "StoreUnAlign": "DataCopyUnAlign",
    "Gather": "DataCopyGather",
    "Scatter": "DataCopyScatter",
}
CASES = {}


class Slots:
    """UB as elements of one size. `on` has the mask's bit for each element of a register, and `bits` all its bits."""

    def __init__(self, memory, size):
        self.bytes, self.size, self.lanes = memory, size, 256 // size
        self.t, self.a, self.b, self.c = memory.view(f"u{size}")
        self.bits = bits_of(memory[3])
        self.on = self.bits[::size]


def bits_of(array, count=256):
    return np.unpackbits(array.view(np.uint8), bitorder="little")[:count].astype(bool)


def case(name, item, size, code, expected, prepare=None, pair=False):
    """`expected` gives what `t` starts with afterwards, or changes the slots itself."""
    assert name not in CASES, name
    CASES[name] = (item, size, code, expected, prepare, pair)


def masks_case(name, code, expected, item="uint8_t"):
    """`p` and `q` start as the bits of `a` and `b`. `expected` gives those of `p`, or of both, afterwards."""

    def stored(s):
        return np.packbits(expected(bits_of(s.a), bits_of(s.b), s), bitorder="little")

    def store(s):
        s.bytes[0, :64] = np.concatenate([stored(s), s.b[:32]])[:64]

    loads = "MaskReg p, q; LoadAlign(p, a); LoadAlign(q, b);"
    case(name, item, 1, f"{loads} {code}; StoreAlign(t, p); StoreAlign(t + 32 / sizeof(T), q)", store)


def woven(*arrays, group=1):
    return np.stack([array.reshape(-1, group) for array in arrays], axis=1).ravel()


def where_on(on, values, old):
    return np.where(on, values[: len(on)], old[: len(on)])


def aligned_cases():
    for item, size in EVERY_TYPE:
        case(f"norm {item}", item, size, "LoadAlign(x, a); StoreAlign(t, x, m)", lambda s: where_on(s.on, s.a, s.t))
    for item, size in ONE_OF_EACH_SIZE:
        step = 320 // size
        case(
            f"post-update {item}",
            item,
            size,
            f"for (int i = 0; i < 3; ++i) {{ LoadAlign<T, {UPDATE}>(x, a, {step}); "
            f"StoreAlign<T, {UPDATE}>(t, x, N, all); }}",
            lambda s, step=step: s.a[: 3 * step].reshape(3, step)[:, : s.lanes].ravel(),
        )
        case(
            f"address register {item}",
            item,
            size,
            "for (uint16_t i = 0; i < 2; ++i) for (uint16_t j = 0; j < 3; ++j) { "
            "LoadAlign(x, a, CreateAddrReg<T>(i, N, j, 2 * N)); "
            "StoreAlign(t, x, CreateAddrReg<T>(i, 3 * N, j, N), all); }",
            lambda s: s.a[: 6 * s.lanes].reshape(3, 2, -1).transpose(1, 0, 2).ravel(),
        )
    case(
        "four loops",
        "float",
        4,
        "LoadAlign(x, a, CreateAddrReg<T>(1, 8, 2, 16, 3, 32, 4, 64)); "
        "StoreAlign(t, x, CreateAddrReg<T>(0, 8, 0, 8, 0, 8), all)",
        lambda s: s.a[392:456],
    )
    case(
        "backwards",
        "float",
        4,
        f"a += N; for (int i = 0; i < 2; ++i) {{ LoadAlign<T, {UPDATE}>(x, a, -N); StoreAlign(t + i * N, x, all); }}",
        lambda s: np.r_[s.a[64:128], s.a[:64]],
    )
    for item in TYPES[8]:
        code = (
            f"LoadAlign(x, a); StoreAlign(t, x, m); LoadAlign<T, {UPDATE}>(y, b, 64); LoadAlign(y, b); t += 64; "
            f"StoreAlign<T, {UPDATE}>(t, y, 64, all); StoreAlign(t, x, all)"
        )
        case(
            f"pair {item}",
            item,
            8,
            code,
            lambda s: np.r_[where_on(s.bits[::4], s.a, s.t), s.b[64:128], s.a[:64]],
            pair=True,
        )
    case(
        "pair complex32",
        "complex32",
        4,
        "LoadAlign(x, a); StoreAlign(t, x, m)",
        lambda s: where_on(s.bits[::2], s.a, s.t),
        pair=True,
    )
    case(
        "halves of a pair",
        "uint64_t",
        4,
        "LoadAlign(x, a); for (int i = 0; i < 2; "
        "++i) StoreAlign((uint32_t*)t + 64 * i, (RegTensor<uint32_t>&)x.reg[i], all)",
        lambda s: np.r_[s.a[:128:2], s.a[1:128:2]],
        pair=True,
    )


def distribution_cases():
    loads = {
        "BRC": ((1, 2, 4), 3, lambda a, n: np.full(n, a[0])),
        "US": ((1, 2), 32, lambda a, n: a[: n // 2].repeat(2)),
        "DS": ((1, 2), 32, lambda a, n: a[: 2 * n : 2]),
        "UNPACK": ((1, 2, 4), 32, lambda a, n: woven(a[: n // 2], 0 * a[: n // 2])),
        "UNPACK4": ((1,), 32, lambda a, n: a[:64].astype(np.uint32).view(np.uint8)),
        "E2B": ((2, 4), 8, lambda a, n: a[:8].repeat(n // 8)),
    }
    for name, (sizes, start, spread) in loads.items():
        for item, size in (each for each in EVERY_TYPE if each[1] in sizes):
            code = f"LoadAlign<T, LoadDist::DIST_{name}_B{8 * size}>(x, a + {start}); StoreAlign(t, x, all)"
            case(f"{name} {item}", item, size, code, lambda s, f=spread, start=start: f(s.a[start:], s.lanes))
    for item, size in (each for each in EVERY_TYPE if each[1] < 8):
        bits = 8 * size
        code = "LoadAlign<T, LoadDist::DIST_BLK>(x, a + N); StoreAlign(t, x, all)"
        case(f"BLK {item}", item, size, code, lambda s: np.tile(s.a[s.lanes :][: 32 // s.size], 8))
        code = f"LoadAlign<T, LoadDist::DIST_DINTLV_B{bits}>(x, y, a); StoreAlign(t, x, all); StoreAlign(t + N, y, all)"
        case(f"DINTLV {item}", item, size, code, lambda s: s.a[: 2 * s.lanes].reshape(-1, 2).T.ravel())
        code = f"LoadAlign(x, a); LoadAlign(y, b); StoreAlign<T, StoreDist::DIST_INTLV_B{bits}>(t, x, y, m)"
        case(f"INTLV {item}", item, size, code, lambda s: woven(s.a[: s.lanes], s.b[: s.lanes]))
        code = f"LoadAlign(x, a); StoreAlign<T, StoreDist::DIST_FIRST_ELEMENT_B{bits}>(t + 3, x, m)"
        case(f"FIRST_ELEMENT {item}", item, size, code, lambda s: np.r_[s.t[:3], s.a[:1]])
    case(
        "two registers with steps",
        "half",
        2,
        f"LoadAlign<T, {UPDATE}, LoadDist::DIST_DINTLV_B16>(x, y, a, 16); "
        "LoadAlign<T, LoadDist::DIST_DINTLV_B16>(x, y, a, CreateAddrReg<T>(1, 16)); "
        "StoreAlign<T, StoreDist::DIST_INTLV_B16>(t, y, x, CreateAddrReg<T>(1, 16), all)",
        lambda s: np.r_[s.t[:16], s.a[32:288].reshape(-1, 2)[:, ::-1].ravel()],
    )
    stores = {"NORM_B8": (1, 1), "NORM_B16": (2, 2), "NORM_B32": (4, 4), "PACK_B16": (2, 1), "PACK_B32": (4, 2)}
    for name, (wide, kept) in (stores | {"PACK_B64": (8, 4), "PACK4_B32": (4, 1)}).items():
        for item in dict.fromkeys(TYPES[wide] + TYPES[kept]):
            code = f"LoadAlign(x, a); StoreAlign<T, StoreDist::DIST_{name}>(t, x, m)"
            case(f"{name} {item}", item, kept, code, lambda s, w=wide: where_on(s.bits[::w], s.a[:: w // s.size], s.t))


def block_cases():
    def loaded(s, stride, first=0):
        blocks = s.bytes[1].reshape(-1, 32)[first + stride * np.arange(8)]
        return (blocks * s.on.reshape(8, -1).any(axis=1, keepdims=True)).ravel().view(s.t.dtype)

    def stored(s, firsts):
        for first in firsts:
            blocks = s.t.reshape(64, -1)[first : first + 24 : 3]
            blocks[:] = np.where(s.on.reshape(8, -1), s.a[: s.lanes].reshape(8, -1), blocks)

    for item, size in (each for each in EVERY_TYPE if each[1] < 8):
        code = f"LoadAlign<T, {BLOCKS}>(x, a, 3, m); StoreAlign(t, x, all)"
        case(f"load blocks {item}", item, size, code, lambda s: loaded(s, 3))
        code = f"LoadAlign(x, a); StoreAlign<T, {BLOCKS}>(t, x, 3, m)"
        case(f"store blocks {item}", item, size, code, lambda s: stored(s, [0]))
    normal = "PostLiteral::POST_MODE_NORMAL"
    code = (
        f"LoadAlign<T, {BLOCKS}, {UPDATE}>(x, a, 2, 5, m); LoadAlign<T, {BLOCKS}, {normal}>(x, a, 0, 2, m); "
        "StoreAlign(t, x, all)"
    )
    case("load blocks with steps", "half", 2, code, lambda s: loaded(s, 0, first=7))
    code = (
        f"LoadAlign(x, a); StoreAlign<T, {BLOCKS}, {UPDATE}>(t, x, 3, 1, m); "
        f"StoreAlign<T, {BLOCKS}, {normal}>(t, x, 3, 1, m)"
    )
    case("store blocks with steps", "half", 2, code, lambda s: stored(s, [0, 2]))


def unaligned_cases():
    def copied(count, times=3):
        return lambda s: np.r_[s.t[:1], s.a[3 : 3 + times * count(s)]]

    loop = (
        "a += 3; t += 1; LoadUnAlignPre(u, a); for (int i = 0; i < 3; ++i) {{ LoadUnAlign(x, u, a, {0}); "
        "StoreUnAlign(t, x, v, {0}); }} StoreUnAlignPost(t, v, 0)"
    )
    for item, size in EVERY_TYPE:
        case(f"unaligned {item}", item, size, loop.format("N - 1"), copied(lambda s: s.lanes - 1))
        case(f"Load, Store {item}", item, size, "Load(x, a + 3); Store(t + 1, x)", copied(lambda s: s.lanes, 1))
    for item, size in ONE_OF_EACH_SIZE:
        case(f"unaligned single {item}", item, size, loop.format("1"), copied(lambda s: 1))
        case(f"Store a count {item}", item, size, "Load(x, a + 3); Store(t + 1, x, 5)", copied(lambda s: 5, 1))
        code = (
            "LoadUnAlignPre(u, a + 3); t += 1; for (int i = 0; i < 3; ++i) { LoadUnAlign(x, u, a + 3 + i * N); "
            "StoreUnAlign(t, x, v, N); } StoreUnAlignPost(t, v, 0)"
        )
        case(f"unaligned without a step {item}", item, size, code, copied(lambda s: s.lanes))
        code = (
            "a += 3; t += 1; AddrReg r; for (uint16_t i = 0; i < 3; ++i) { r = CreateAddrReg<T>(i, N - 2); "
            "LoadUnAlignPre(u, a, r); LoadUnAlign(x, u, a, r, 0); StoreUnAlign(t, x, v, r); "
            "} StoreUnAlignPost(t, v, r)"
        )
        case(f"unaligned address register {item}", item, size, code, copied(lambda s: s.lanes - 2))
    for count in (7, 50):
        case(f"unaligned pair {count}", "int64_t", 8, loop.format(count), copied(lambda s, n=count: n), pair=True)
    code = (
        "LoadAlign(x, a); StoreUnAlign<T, PostLiteral::POST_MODE_NORMAL>(t, x, v, 11); "
        "StoreUnAlignPost<T, PostLiteral::POST_MODE_NORMAL>(t, v, 11)"
    )
    case("unaligned without update", "float", 4, code, lambda s: s.a[:11])
    code = "LoadAlign(x, a); vstus(v, 11, x, t, POST_UPDATE); vstas(v, t, 0, POST_UPDATE); mem_bar(VST_VLD)"
    case("intrinsics", "float", 4, code, lambda s: s.a[:11])


def indexed_cases():
    def indices(index_size, count, unit=1):
        def prepare(s, rng):
            s.bytes[2].view(f"u{index_size}")[:count] = unit * rng.permutation(SLOT // max(s.size, unit))[:count]

        return prepare

    def add(name, item, size, index, index_size, pair=False):
        lanes = 64 if pair else 256 // max(size, 2)
        load = f"{index} i; LoadAlign(i, (decltype(i)::ActualT*)b);"

        def picked(s):
            return s.bytes[2].view(f"u{index_size}")[:lanes], s.bits[:: 256 // lanes]

        def gathered(s):
            at, on = picked(s)
            return (s.a[at] * on).astype(f"u{max(size, 2)}").view(s.t.dtype)

        def scattered(s):
            at, on = picked(s)
            s.t[at[on]] = s.a[:: 2 if size == 1 else 1][:lanes][on]

        wide = {"uint8_t": "uint16_t", "int8_t": "int16_t"}.get(item)
        target = f"RegTensor<{wide}> g; auto out = ({wide}*)t;" if wide else "auto& g = x; auto out = t;"
        code = f"{load} {target} Gather(g, a, i, m); StoreAlign(out, g, all)"
        case(f"Gather {name}", item, size, code, gathered, indices(index_size, lanes), pair)
        code = f"{load} LoadAlign(x, a); Scatter(t, x, i, m)"
        case(f"Scatter {name}", item, size, code, scattered, indices(index_size, lanes), pair)

    for item, size in (each for each in EVERY_TYPE if each[1] > 1 or "int" in each[0]):
        index_size = min(max(size, 2), 4)
        add(item, item, size, f"RegTensor<uint{8 * index_size}_t>", index_size)
    for item in TYPES[8]:
        add(f"{item} by uint64_t", item, 8, "RegTensor<uint64_t>", 8)
        add(f"{item} by a pair", item, 8, "RegTensor<uint64_t, RegTraitNumTwo>", 8)
        add(f"{item} pair", item, 8, "RegTensor<uint32_t>", 4, pair=True)
        add(f"{item} pair by a pair", item, 8, "RegTensor<uint64_t, RegTraitNumTwo>", 8, pair=True)

    def blocks(s):
        rows = s.bytes[1].reshape(-1, 32)[s.bytes[2].view(np.uint32)[:8] // 32]
        return (rows * s.bits[:32:4, None]).ravel().view(s.t.dtype)

    for item, size in EVERY_TYPE:
        code = "RegTensor<uint32_t> i; LoadAlign(i, (uint32_t*)b); GatherB(x, a, i, m); StoreAlign(t, x, all)"
        case(f"GatherB {item}", item, size, code, blocks, indices(4, 8, unit=32))


def mask_cases():
    def lanes_on(size, on):
        return np.repeat(on, size) & (np.arange(256) % size == 0)

    for item, size, trait in [
        *((*each, "RegTraitNumOne") for each in ONE_OF_EACH_SIZE),
        ("int64_t", 4, "RegTraitNumTwo"),
        ("complex32", 2, "RegTraitNumTwo"),
    ]:
        lane = np.arange(256 // size)
        patterns = {"ALL": lane >= 0, "ALLF": lane < 0, "M3": lane % 3 == 0, "M4": lane % 4 == 0}
        patterns |= {"H": lane < len(lane) // 2, "Q": lane < len(lane) // 4}
        patterns |= {f"VL{count}": lane < count for count in (1, 2, 3, 4, 8, 16, 32, 64, 128)}
        code = "".join(
            f"m = CreateMask<{item}, MaskPattern::{name}, {trait}>(); StoreAlign<T, {UPDATE}>(t, m, 32); "
            for name in patterns
        )
        wanted = np.packbits([lanes_on(size, on) for on in patterns.values()], bitorder="little")
        case(f"CreateMask {item} {trait}", "uint8_t", 1, code, lambda s, wanted=wanted: wanted)
        code = (
            f"uint32_t n = {len(lane) + 5}; for (int i = 0; i < 3; ++i) {{ m = UpdateMask<{item}, {trait}>(n); "
            "StoreAlign(t + 32 * i, m); }"
        )
        wanted = np.packbits([lanes_on(size, lane < count) for count in (256, 5, 0)], bitorder="little")
        case(f"UpdateMask {item} {trait}", "uint8_t", 1, code, lambda s, wanted=wanted: wanted)

    zeros = np.zeros(128, bool)
    for new, old, arguments, expected in [
        ("Not", "MaskNot", "(p, p, m)", lambda p, q, s: ~p & s.bits),
        ("And", "MaskAnd", "(p, p, q, m)", lambda p, q, s: p & q & s.bits),
        ("Or", "MaskOr", "(p, p, q, m)", lambda p, q, s: (p | q) & s.bits),
        ("Xor", "MaskXor", "(p, p, q, m)", lambda p, q, s: (p ^ q) & s.bits),
        ("Select", "MaskSel", "(p, p, q, m)", lambda p, q, s: np.where(s.bits, p, q)),
        ("Move", "MaskMov", "(p, q, m)", lambda p, q, s: q & s.bits),
        ("Move", "MaskMov", "(p, q)", lambda p, q, s: q),
        ("Pack", "MaskPack", "(p, p)", lambda p, q, s: np.r_[p[::2], zeros]),
        ("Pack", "MaskPack", "<HighLowPart::HIGHEST>(p, p)", lambda p, q, s: np.r_[zeros, p[::2]]),
        ("UnPack", "MaskUnPack", "(p, p)", lambda p, q, s: woven(p[:128], zeros)),
        ("UnPack", "MaskUnPack", "<HighLowPart::HIGHEST>(p, p)", lambda p, q, s: woven(p[128:], zeros)),
        *(
            each
            for item, size in ONE_OF_EACH_SIZE[:3]
            for each in [
                ("Interleave", "MaskInterleave", f"<{item}>(p, q, p, q)", lambda p, q, s, n=size: woven(p, q, group=n)),
                (
                    "DeInterleave",
                    "MaskDeInterleave",
                    f"<{item}>(p, q, p, q)",
                    lambda p, q, s, n=size: np.r_[p, q].reshape(-1, 2, n).transpose(1, 0, 2).ravel(),
                ),
            ]
        ),
    ]:
        for name in (new, old):
            masks_case(name + arguments, name + arguments, expected)

    for item, _ in ONE_OF_EACH_SIZE:
        code = "LoadAlign<T, MaskDist::DIST_US>(p, a + 16 / sizeof(T)); LoadAlign<T, MaskDist::DIST_DS>(q, b)"
        masks_case(f"load masks {item}", code, lambda p, q, s: np.r_[p[128:].repeat(2), bits_of(s.b, 512)[::2]], item)
        code = f"LoadAlign<T, {UPDATE}>(p, a, 32); LoadAlign(p, a, CreateAddrReg<T>(1, 32 / sizeof(T)))"
        masks_case(f"load masks with steps {item}", code, lambda p, q, s: bits_of(s.a[64:]), item)
        code = "StoreAlign<T, MaskDist::DIST_PACK>(t, m, CreateAddrReg<T>(1, 16 / sizeof(T)))"
        case(
            f"store a mask {item}",
            item,
            1,
            code,
            lambda s: np.r_[s.t[:16], np.packbits(s.bits[::2], bitorder="little")],
        )
    for item, size in (each for each in EVERY_TYPE if each[1] in (2, 4)):
        code = f"LoadAlign(x, a); MaskGenWithRegTensor<T, {8 * size - 1}>(p, x)"
        masks_case(f"MaskGen {item}", code, lambda p, q, s, n=size: bits_of(s.a, 2048)[-256 // n :].repeat(n), item)
        words = bits_of(np.array([0xFEDCBA9876543210, 0x123456789ABCDEF0], np.uint64))
        masks_case(f"MoveMask {item}", "p = MoveMask<T>()", lambda p, q, s, n=size, w=words: w.repeat(n)[:256], item)
        code = "for (int i = 0; i < 5; ++i) StoreUnAlign(t, m, v); StoreUnAlignPost(t, v, 0)"
        case(
            f"unaligned mask {item}",
            item,
            1,
            code,
            lambda s, n=size: np.tile(np.packbits(s.bits[::n], bitorder="little"), 5),
        )


def old_spellings():
    """Both come from one template, so each form is tried in one type."""
    for name, (item, size, code, *rest) in list(CASES.items()):
        if item == "half" or name.startswith("Gather uint64_t"):
            for new, old in OLD_NAMES.items():
                code = code.replace(new, old)
            case(f"old {name}", item, size, code, *rest)


for add_cases in (
    aligned_cases,
    distribution_cases,
    block_cases,
    unaligned_cases,
    indexed_cases,
    mask_cases,
    old_spellings,
):
    add_cases()

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::MicroAPI;

#define CASE(number, Item, trait, ...)                                             \\
    __simd_vf__ void case##number(__ubuf__ uint8_t* ub, MaskReg& m, MaskReg& all) { \\
        using T = Item;                                                            \\
        constexpr int N = 256 / sizeof(T);                                         \\
        auto t = (T*)ub, a = (T*)(ub + SLOT), b = (T*)(ub + 2 * SLOT);             \\
        RegTensor<T, trait> x, y;                                                  \\
        UnalignReg u, v;                                                           \\
        __VA_ARGS__;                                                               \\
    }
%s
__global__ __vector__ void run(GM_ADDR memory, int number) {
    void (*const cases[])(uint8_t*, MaskReg&, MaskReg&) = {%s};
    GlobalTensor<uint8_t> gm;
    gm.SetGlobalBuffer(memory);
    LocalTensor<uint8_t> ub(TPosition::VECCALC, 0, 4 * SLOT);
    DataCopy(ub, gm, 4 * SLOT);
    PipeBarrier<PIPE_ALL>();
    SetVectorMask<half>(0x123456789ABCDEF0, 0xFEDCBA9876543210);
    auto start = (__ubuf__ uint8_t*)ub.GetPhyAddr();
    __VEC_SCOPE__ {
        MaskReg mask, all = CreateMask<uint8_t>();
        LoadAlign(mask, start + 3 * SLOT);
        cases[number](start, mask, all);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(gm, ub, 4 * SLOT);
}
"""


@pytest.fixture(scope="module")
def kernel():
    cases = "\n".join(
        f"CASE({number}, {item}, RegTraitNum{'Two' if pair else 'One'}, {code})"
        for number, (item, _, code, _, _, pair) in enumerate(CASES.values())
    )
    table = ", ".join(f"case{number}" for number in range(len(CASES)))
    return mhclab.compile_kernel(SOURCE % (cases, table), defines={"SLOT": SLOT}, chip="950PR").run


@pytest.mark.parametrize("name", CASES)
def test_call_matches_numpy(kernel, rng, name):
    _, size, _, expected, prepare, _ = CASES[name]
    masks = [
        rng.random(256) < 0.5,
        rng.random(256) < 0.05,
        np.arange(256) < 100,
        np.ones(256, bool),
        np.zeros(256, bool),
    ]
    for mask, check in zip(masks, [True, False, True, False, True], strict=True):
        memory = rng.integers(0, 256, (4, SLOT), np.uint8)
        memory[3, :32] = np.packbits(mask, bitorder="little")
        if prepare:
            prepare(Slots(memory, size), rng)
        wanted = Slots(memory.copy(), size)
        if (start := expected(wanted)) is not None:
            wanted.t[: len(start)] = start
        kernel[1](memory, list(CASES).index(name), check=check)
        np.testing.assert_array_equal(memory, wanted.bytes)
