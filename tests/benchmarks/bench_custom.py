"""Compiling, reloading and calling a user's kernel, and what the checks cost."""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import mhclab
from mhclab import custom

sys.path.insert(0, str(Path(__file__).parent))
from harness import SHARED, against, race, within

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void scale(GM_ADDR from, GM_ADDR to, uint32_t tile, uint32_t tiles) {
    GlobalTensor<float> x, y;
    x.SetGlobalBuffer((__gm__ float*)from);
    y.SetGlobalBuffer((__gm__ float*)to);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    pipe.InitBuffer(inputs, 2, tile * sizeof(float));
    pipe.InitBuffer(outputs, 2, tile * sizeof(float));
    for (uint64_t index = GetBlockIdx(); index < tiles; index += GetBlockNum()) {
        LocalTensor<float> in = inputs.AllocTensor<float>(), out = outputs.AllocTensor<float>();
        DataCopy(in, x[index * tile], tile);
        inputs.EnQue(in);
        in = inputs.DeQue<float>();
        Muls(out, in, FACTOR, tile);
        inputs.FreeTensor(in);
        outputs.EnQue(out);
        out = outputs.DeQue<float>();
        DataCopy(y[index * tile], out, tile);
        outputs.FreeTensor(out);
    }
}
"""


def builds(what, source, limits=(None, None)):
    factors = itertools.count(1)
    fresh, again = race(
        lambda: mhclab.compile_kernel(source, {"FACTOR": next(factors)}),
        lambda: mhclab.compile_kernel(source, {"FACTOR": 1}),
        rounds=3,
    )
    within(f"Compile {what}", fresh, limits[0])
    within("  reload", again, limits[1])


def calls():
    scale = mhclab.compile_kernel(SOURCE, {"FACTOR": 1}).scale[8]
    for label, tiles in (("16 KiB", 1), ("64 MiB", 4096)):
        x, y = np.ones((2, tiles * 4096), np.float32)
        checked, unchecked, simulated = race(
            *(
                lambda x=x, y=y, tiles=tiles, options=options: scale(x, y, 4096, tiles, **options)
                for options in ({"device": "cpu"}, {"device": "cpu", "check": False}, {"device": "sim"})
            ),
            rounds=3,
        )
        against(f"Call it on cpu with {label}, checked", checked, "unchecked", unchecked)
        within("  on the sim, with its profile", simulated)

    @custom.operator
    def scaled(tiles):
        return scale.bind(custom.Input(tiles * 4096), custom.Output(tiles * 4096), 4096, tiles)

    (seconds,) = race(lambda: mhclab.sweep(scaled, {"tiles": range(1, 201)}, device="sim", progress=False), rounds=2)
    within("Sweep it over 200 shapes on the sim", seconds)


def run():
    before = os.environ.get("MHCLAB_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MHCLAB_CACHE"] = folder
        try:
            builds("a small kernel", SOURCE, (3, 0.1))
            if (upstream := SHARED / "upstream" / "mhc_post_kernel.cpp").exists():
                builds("upstream's six mhc_post kernels", upstream)
            calls()
        finally:
            os.environ["MHCLAB_CACHE"] = before


if __name__ == "__main__":
    run()
