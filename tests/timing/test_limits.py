"""What a profile names as the limit and as the cores with work, where starting the kernel takes much of the time."""

import pandas as pd
import pytest

import mhclab
from mhclab.custom import Input, Output
from mhclab.studies import calibration


@pytest.fixture(scope="module")
def work():
    """The first `active` blocks each do a scalar loop, and then copy without waiting."""
    kernel = mhclab.compile_kernel("""
        #include "kernel_operator.h"
        using namespace AscendC;
        extern "C" __global__ __vector__ void work(__gm__ float* x, __gm__ uint32_t* y, int active, int steps,
                                                   int copies) {
            TPipe pipe;
            TBuf<> buffer;
            pipe.InitBuffer(buffer, 8192);
            if (GetBlockIdx() >= active) return;
            uint32_t value = 3;
            for (int step = 0; step < steps; ++step) value = value * value + step;
            y[128 * GetBlockIdx()] = value;
            GlobalTensor<float> from;
            from.SetGlobalBuffer(x + GetBlockIdx() * copies * 2048);
            for (int copy = 0; copy < copies; ++copy) {
                DataCopy(buffer.Get<float>(), from[copy * 2048], 2048);
                PipeBarrier<PIPE_MTE2>();
            }
        }""").work

    @mhclab.custom.operator
    def work(blocks, active, steps=0, copies=0):
        x, y = Input(active * copies * 2048 + 8, "float32"), Output(128 * active, "uint32", fill=0)
        return kernel[blocks].bind(x, y, active, steps, copies)

    return work


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize(("blocks", "active"), [(48, 48), (48, 4), (480, 4)])
@pytest.mark.parametrize("job", [{"steps": 1000}, {"copies": 1}])
def test_the_cores_with_work_are_those_that_do_not_return_early(work, job, blocks, active, cache):
    assert mhclab.profile(work, job, blocks=blocks, active=active, cache=cache).working_cores == (active, 48)


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize(("name", "unit", "pipe"), [("steps", 500, "S"), ("copies", 4, "MTE2")])
def test_a_kernel_with_one_busy_pipe_is_never_said_to_take_turns(work, name, unit, pipe, cache):
    jobs = [{name: round(unit * 1.3**power)} for power in range(12)]
    limits = {mhclab.profile(work, job, blocks=2, active=2, cache=cache).limit for job in jobs}
    assert limits - {"launch"} == {pipe}


def test_very_many_short_blocks_are_limited_by_their_launch(work):
    assert mhclab.profile(work, blocks=2000, active=100, steps=10).limit == "launch"


def test_check_only_may_be_written_as_yes_and_no():
    shape = {"batch": 2, "dim": 512, "streams": 4, "time_us": 9.0}
    rows = pd.DataFrame(shape | {"seq": seq, "check_only": cell} for seq, cell in enumerate(["no", "Yes", None], 1))
    assert calibration.compare(rows).check_only.tolist() == [False, True, False]
    with pytest.raises(TypeError, match="check_only must be true or false, not 'maybe'"):
        calibration.compare(rows.assign(check_only="maybe"))


@pytest.fixture(scope="module")
def peek():
    """Reads the first 8 KiB of its input `passes` times, and scales them `calls` times."""
    kernel = mhclab.compile_kernel("""
        #include "kernel_operator.h"
        using namespace AscendC;
        extern "C" __global__ __vector__ void peek(__gm__ float* x, int passes, int calls) {
            TPipe pipe;
            TBuf<> buffer;
            pipe.InitBuffer(buffer, 8192);
            GlobalTensor<float> from;
            from.SetGlobalBuffer(x);
            LocalTensor<float> values = buffer.Get<float>();
            for (int pass = 0; pass < passes; ++pass) {
                DataCopy(values, from, 2048);
                PipeBarrier<PIPE_ALL>();
            }
            for (int call = 0; call < calls; ++call) {
                Muls(values, values, 1.0f, 512);
                PipeBarrier<PIPE_V>();
            }
        }""").peek

    @mhclab.custom.operator
    def peek(n, passes=1, calls=0):
        return kernel[1].bind(Input(n, "float32"), passes, calls)

    return peek


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_the_roofline_leaves_out_what_a_kernel_never_touches(peek, cache):
    whole, part = (mhclab.profile(peek, n=n, cache=cache) for n in (2048, 2**27))
    assert part.data_bytes == 8192
    assert part.roofline_us == whole.roofline_us > 0
    assert mhclab.profile(peek, n=2**27, passes=40_000, cache=cache).roofline_fraction < 0.05


@pytest.mark.parametrize("cache", ["cold data", "warm"])
def test_the_set_up_does_not_make_the_scalar_unit_the_busiest(peek, cache):
    profiles = (mhclab.profile(peek, n=2048, calls=calls, cache=cache) for calls in range(40, 140, 10))
    misleading = [
        profile
        for profile in profiles
        if profile.limit != "launch"
        and profile.pipe_times["aiv_scalar_time(us)"] > profile.pipe_times["aiv_vec_time(us)"]
    ]
    assert misleading
    assert all("the vector unit" in each.bottleneck and "includes a set-up" in each.summary() for each in misleading)
    assert "includes a set-up" not in mhclab.profile(peek, n=2048, calls=2000, cache=cache).summary()
