"""The Ascend 950's cube against NumPy, with the checks on. Inputs are small whole numbers, so every sum is exact."""

from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import KernelError, matmul_tiling
from mhclab.custom import CompileError

PLAIN, TRANSPOSED_LOAD, TRANSPOSED_COPY, WINDOWS, BACKWARDS, WORDS, OLDER_NZ, OLDER_ZZ = range(8)
NO_FAULT, NO_WAIT, WAIT_ON_ANOTHER_PIPE, SET_ON_ANOTHER_PIPE, NO_ANSWER, OTHER_MODE, TOO_MUCH = range(7)
M, N, K = 32, 64, 48
TYPES = {
    "float16": (np.float16, np.float16, np.float32),
    "float32": (np.float32, np.float32, np.float32),
    "int8": (np.int8, np.int8, np.int32),
    "fp8": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float32),
}
pytestmark = pytest.mark.filterwarnings("error::mhclab.KernelWarning")


@pytest.fixture(scope="module")
def cube():
    return mhclab.compile_kernel(Path(__file__).with_name("cube_950.cpp"), chip="950PR")


@pytest.fixture
def a(rng):
    return rng.integers(-4, 5, (M, K)).astype(np.float16)


@pytest.fixture
def b(rng):
    return rng.integers(-4, 5, (N, K)).astype(np.float16)


def sizes(m=M, n=N, k=K, a_way=PLAIN, b_way=PLAIN):
    return {"m": m, "n": n, "k": k, "a_way": a_way, "b_way": b_way}


def stored(matrix, dtype, transposed):
    return np.ascontiguousarray(matrix.T if transposed else matrix).astype(dtype)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32).T


@pytest.mark.parametrize("way", [PLAIN, TRANSPOSED_LOAD, TRANSPOSED_COPY, WINDOWS, WORDS, OLDER_NZ])
@pytest.mark.parametrize("name", TYPES)
def test_each_type_multiplies_after_each_load(cube, rng, name, way):
    left, right, sums = TYPES[name]
    transposed = way in (TRANSPOSED_LOAD, TRANSPOSED_COPY)
    for m, n, k in [(1, 16, 70), *rng.integers(1, 90, (4, 3)).tolist()]:
        a, b, c = rng.integers(-4, 5, (m, k)), rng.integers(-4, 5, (n, k)), np.zeros((m, n), sums)
        shape = sizes(m, n, k, way, PLAIN if way == WINDOWS else way)
        cube[name][1](stored(a, left, transposed), stored(b, right, transposed), c, shape)
        assert np.array_equal(c, a @ b.T), shape


def test_hifloat8_multiplies(cube, rng):
    codes, values = np.array([0x00, 0x08, 0x88, 0x10, 0x18], np.uint8), np.array([0, 1, -1, 2, 0.5])
    a, b, c = rng.integers(0, 5, (M, K)), rng.integers(0, 5, (N, K)), np.zeros((M, N), np.float32)
    cube.hif8[1](codes[a], codes[b], c, sizes())
    assert np.array_equal(c, values[a] @ values[b].T)


def test_a_negative_stride_loads_the_columns_of_fractals_backwards(cube, a, b):
    c = np.zeros((M, N), np.float32)
    cube.float16[1](a, b, c, sizes(a_way=BACKWARDS))
    assert np.array_equal(c, product(a.reshape(M, -1, 16)[:, ::-1].reshape(M, K), b))


def test_an_a2_matmul_is_stopped_and_without_the_checks_computes_what_the_chip_would(cube, a, b):
    c = np.zeros((M, N), np.float32)
    with pytest.raises(KernelError, match="Mmad in block 0: wrong layout: A lies in L0A as ZZ"):
        cube.float16[1](a, b, c, sizes(a_way=OLDER_ZZ))
    cube.float16[1](a, b, c, sizes(a_way=OLDER_ZZ), check=False)
    in_l0a = a.reshape(M // 16, 16, K // 16, 16).swapaxes(1, 2)
    assert np.array_equal(c, product(in_l0a.reshape(K // 16, M, 16).swapaxes(0, 1).reshape(M, K), b))


def test_small_products_without_a_barrier_only_warn(cube, a, b):
    c = np.zeros((M, N), np.float32)
    with pytest.warns(mhclab.KernelWarning, match="PipeBarrier<PIPE_M>"):
        cube.twice_without_a_barrier[1](a, b, c, sizes())
    assert np.array_equal(c, 2 * product(a, b))


def test_a_bias_of_bfloat16(cube, a, b, rng):
    bias, c = rng.integers(-99, 99, N), np.zeros((M, N), np.float32)
    cube.with_bias[1](a, b, c, sizes(), bias.astype(ml_dtypes.bfloat16))
    assert np.array_equal(c, product(a, b) + bias)


@pytest.mark.parametrize("row_step", [1, 2])
def test_output_in_columns(cube, a, b, row_step):
    c = np.zeros((N - 3, M // row_step), np.float32)
    cube.columns[1](a, b[:-3].copy(), c, sizes(n=N - 3), row_step)
    assert np.array_equal(c.T, product(a, b)[::row_step, :-3])


def test_the_stride_of_output_in_fractals_counts_elements(cube, a, b):
    c = np.zeros((N // 16, M, 16), np.float32)
    cube.fractals[1](a, b, c, sizes())
    assert np.array_equal(c.swapaxes(0, 1).reshape(M, N), product(a, b))


@pytest.mark.parametrize(
    ("which", "dtype"), list(enumerate([np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]))
)
def test_the_new_modes_scale_each_column_and_ignore_the_bits_of_a_shift(cube, a, b, rng, which, dtype):
    scales, c = rng.random(N).astype(np.float16).astype(np.float32), np.zeros((M, N), dtype)
    inputs = [each.astype(np.int8) if dtype == ml_dtypes.bfloat16 else each for each in (a, b)]
    cube.scaled[1](*inputs, c, sizes(), scales.view(np.uint32).astype(np.uint64) | np.uint64(1 << 36), which)
    assert np.array_equal(c, (product(a, b) * scales).astype(dtype))


def test_a_result_in_l1_may_overwrite_its_own_scales(cube, a, b, rng):
    scales, c = rng.integers(1, 9, N).astype(np.float32), np.zeros((M, N), np.float32)
    cube.over_the_scales[1](a, b, c, sizes(), scales.view(np.uint32).astype(np.uint64))
    assert np.array_equal(c, product(a, b) * scales)


def test_a_mode_must_match_the_types(cube, a, b):
    with pytest.raises(KernelError, match="quantPre does not match the types, float into half"):
        cube.scaled[1](a, b, np.zeros((M, N), np.float16), sizes(), np.zeros(N, np.uint64), 4)


@pytest.mark.parametrize(("device", "check"), [("cpu", True), ("cpu", False), ("sim", True)])
@pytest.mark.parametrize("split", [1, 2, 3])
def test_sums_reach_the_ub_of_one_vector_core_or_of_both(cube, a, b, split, device, check):
    c, whole = np.zeros((2, M * N), np.float32), product(a, b)
    cube.to_ub[1](a, b, c, sizes(), split, NO_FAULT, device=device, check=check)
    assert (c == np.ravel(np.hsplit(whole, 2) if split == 2 else whole)).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (NO_WAIT, "between cores: on pipe MTE3 it reads UB address 0, which block 0, cube core writes with Fixpipe"),
        (WAIT_ON_ANOTHER_PIPE, "between cores: on pipe MTE3 it reads UB address 0"),
        (SET_ON_ANOTHER_PIPE, "between cores: on pipe MTE3 it reads UB address 0"),
        (NO_ANSWER, "missing synchronisation between cores"),
        (OTHER_MODE, "deadlock: it waits for cross-core flag 5 of mode 4"),
        (TOO_MUCH, "uninitialised read: UB address 4096 was never written"),
    ],
)
def test_faults_on_the_way_to_ub(cube, a, b, fault, message):
    with pytest.raises(KernelError, match=message):
        cube.to_ub[1](a, b, np.zeros((3, M * N), np.float32), sizes(), 1, fault)


def test_both_vector_cores_must_get_as_many_rows(cube, a, b):
    with pytest.raises(KernelError, match="mSize must be even, and is 31"):
        cube.to_ub[1](a, b, np.zeros((2, M * N), np.float32), sizes(m=31), 1, NO_FAULT)


@pytest.mark.parametrize("same", [False, True])
def test_vector_cores_fill_l1_and_may_both_bring_the_same_bytes(cube, a, b, same):
    c = np.zeros((M, N), np.float32)
    cube.from_ub[1](a, b, c, sizes(), NO_FAULT, same)
    assert np.array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (NO_WAIT, "between cores: on pipe MTE1 it reads L1 address 512, which block 0, vector core 1 writes"),
        (OTHER_MODE, "vector core 1: .* it writes L1 address 0, which block 0, vector core 0 writes"),
        (TOO_MUCH, "uninitialised read: UB address 1[45].. was never written, .* through Fixpipe"),
    ],
)
def test_faults_on_the_way_to_l1(cube, a, b, fault, message):
    with pytest.raises(KernelError, match=message):
        cube.from_ub[1](a, b, np.zeros((M, N), np.float32), sizes(), fault, False)


@pytest.mark.parametrize("check", [True, False])
def test_each_block_copies_from_its_l1_to_its_own_ub(cube, rng, check):
    source, target = rng.random((5, 256), np.float32), np.zeros((5, 256), np.float32)
    cube.l1_to_ub[5](source, target, check=check)
    assert np.array_equal(target, source)


@pytest.mark.parametrize(
    ("which", "message"),
    list(
        enumerate(
            [
                "Ascend 950 has no path from global memory to L0A or L0B",
                "Ascend 950 has no path from L1 to global memory",
                "Ascend 950 has no Fill of L0A or L0B",
                "Ascend 950 has no LoadDataWithTranspose into L0A",
                "kStep must be even, and is 3",
                "the FixpipeConfig needs isToUB = true",
                "the UB of vector core 0, and the kernel is marked to have 0",
            ]
        )
    ),
)
def test_what_depends_on_positions_is_refused_when_it_runs(cube, which, message):
    with pytest.raises(KernelError, match=message):
        cube.gone[1](np.zeros(256, np.float16), which)


def test_an_operator_project_may_leave_a_flag_set_and_jump_between_unaligned_loads(cube):
    source, target = np.arange(256, dtype=np.float32), np.zeros(64, np.float32)
    call = cube.as_shipped[1].bind(source, target)
    with pytest.warns(mhclab.KernelWarning) as caught:
        replace(call, kernel=replace(call.kernel, of_project=True)).run()
    said = " ".join(str(each.message) for each in caught)
    assert "missing LoadUnAlignPre" in said
    assert "is never waited for" in said
    assert np.array_equal(target, source[100:164])


REFUSED = {
    "950PR": {
        "Mmad(sums, fours, fours, MmadParams())": "Ascend 950 has no Mmad of int4b_t",
        "SetLoadDataBoundary(0)": "Ascend 950 has no SetLoadDataBoundary",
        "MmadMx(sums, fours, fours, MmadParams())": "does not support MX types",
    },
    "910B2": {
        "LoadData(sums, sums, LoadData2DParamsV2())": "Atlas A2 has no LoadData with LoadData2DParamsV2",
        "Fixpipe(sums, sums, FixpipeParamsC310<>())": "Atlas A2 has no Fixpipe with FixpipeParamsArch3510",
        "CrossCoreSetFlag<4, PIPE_FIX>(0)": "Atlas A2 has no cross-core mode 4",
    },
}


@pytest.mark.parametrize("chip", REFUSED)
def test_what_the_chip_lacks_does_not_compile(chip):
    body = "LocalTensor<int32_t> sums; LocalTensor<int4b_t> fours;\n" + ";\n".join(REFUSED[chip])
    with pytest.raises(CompileError) as caught:
        mhclab.compile_kernel(f"using namespace AscendC;\n__global__ __cube__ void k() {{ {body}; }}", chip=chip)
    assert [message for message in REFUSED[chip].values() if message not in str(caught.value)] == []


@pytest.mark.parametrize("name", [*TYPES, "columns"])
def test_the_matmul_object_takes_ragged_products(cube, rng, name):
    left, right, sums = TYPES.get(name, TYPES["float16"])
    by_columns = name == "columns"
    for flip_a, flip_b in [(False, False), (False, True), (True, False), (True, True)] * 2:
        m, n, k = rng.integers(1, 150, 3).tolist()
        a, b = rng.integers(-4, 5, (m, k)), rng.integers(-4, 5, (k, n))
        c = np.zeros((n, m) if by_columns else (m, n), sums)
        tiling = matmul_tiling(m, n, k, left, transpose_a=flip_a, transpose_b=flip_b, base=(32, 64, 32), chip="950PR")
        inputs = stored(a, left, flip_a != by_columns), stored(b, right, flip_b != by_columns)
        cube[f"object_{name}"][1](*inputs, c, tiling, flip_a, flip_b)
        assert np.array_equal(c.T if by_columns else c, a @ b / (2 if name == "fp8" else 1)), (m, n, k, flip_a, flip_b)


def test_the_matmul_object_reads_a_in_ub_when_it_starts_and_writes_c_there(cube, rng):
    a, b = rng.integers(-4, 5, (96, 37)), rng.integers(-4, 5, (37, 40))
    c, tiling = np.zeros((96, 40), np.float32), matmul_tiling(96, 40, 37, cores=2, single=(48, 40), base=(32, 32))
    cube.object_in_ub[1](a.astype(np.float16), b.astype(np.float16), c, tiling, False, False)
    assert np.array_equal(c, a @ b)


@pytest.mark.parametrize("by_rows", [True, False])
def test_a_policy_gives_each_vector_core_half_of_every_block(cube, a, b, by_rows):
    c, tiling = np.zeros(M * N, np.float32), matmul_tiling(M, N, K, base=(16, N), chip="950PR")
    cube.object_halves[1](a, b.T.copy(), c, tiling, by_rows)
    halves = np.split(product(a, b).reshape(-1, 16, N), 2, axis=1 if by_rows else 2)
    assert np.array_equal(c, np.ravel(halves))


def test_a_policy_may_have_its_own_copy_out(cube, a, b):
    c = np.zeros((M, N), np.float16)
    cube.object_mirrored[1](a, b, c, matmul_tiling(M, N, K, transpose_b=True, base=(16, 16), chip="950PR"))
    assert np.array_equal(c, product(a, b).reshape(M, -1, 16)[:, ::-1].reshape(M, N))


def test_a_tiling_uses_the_larger_l0c_and_refuses_types_that_the_chip_lacks():
    tiling = matmul_tiling(1024, 1024, 1024, chip="950PR")
    assert tiling["baseM"] * tiling["baseN"] * 4 == 256 << 10
    with pytest.raises(ValueError, match="Ascend 950 has no matmul of int4"):
        matmul_tiling(64, 64, 64, "int4", chip="950PR")
    with pytest.raises(ValueError, match="Atlas A2 has no matmul of float8_e5m2"):
        matmul_tiling(64, 64, 64, "float8_e5m2")


def test_a_fixpipe_into_a_tensor_without_a_buffer_warns_and_stays_inside_ub():
    body = """using namespace AscendC;
constexpr FixpipeConfig kToUb{CO2Layout::ROW_MAJOR, true};
__global__ __mix__(1, 2) void unset(int stride) {
    LocalTensor<float> nowhere, sums(TPosition::CO1, 0, 256);
    if ASCEND_IS_AIC { Fixpipe<float, float, kToUb>(nowhere, sums, FixpipeParamsC310<>(16, 16, 16, stride)); }
}"""
    unset = mhclab.compile_kernel(body, chip="950PR").unset
    with pytest.warns(mhclab.KernelWarning, match="never given a buffer"):
        unset[1](16)
        with pytest.raises(KernelError, match="buffer overflow"):
            unset[1](8192)


def test_a_core_ignores_the_flags_of_pipes_that_it_lacks():
    body = """using namespace AscendC;
__global__ __mix__(1, 2) void both() {
    if ASCEND_IS_AIV { SetFlag<HardEvent::V_MTE2>(0); }
    WaitFlag<HardEvent::V_MTE2>(0);
    SetFlag<HardEvent::M_MTE1>(0);
    if ASCEND_IS_AIC { WaitFlag<HardEvent::M_MTE1>(0); }
}"""
    mhclab.compile_kernel(body, chip="950PR").both[1]()
