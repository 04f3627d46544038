"""How fast the sim is, on one core, and how little memory it needs."""

import subprocess
import sys
from functools import partial

from harness import race, within

from mhclab import devices, ops

CASES = [
    ("matmul", {"m": 8192, "n": 8192, "k": 8192}, 0.2),
    ("matmul", {"m": 3000, "n": 5001, "k": 2777, "layout_b": "col"}, None),
    ("mhc_post", {"batch": 16, "seq": 2048, "dim": 1024, "streams": 4}, None),
    ("mhc_post", {"batch": 4096, "seq": 4, "dim": 512, "streams": 4, "dtype": "bfloat16"}, None),
    ("dequant_bias", {"m": 20000, "n": 4096, "bias_dtype": "int32", "activate_scale": True}, None),
]
HUGE = """
import mhclab
print(mhclab.profile("mhc_post", dict(batch=64, seq=8192, dim=5120, streams=4)).data_bytes / 2**30)
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""


def run():
    sim = devices.Sim()
    for name, shape, limit in CASES:
        launch = ops.get(name).case(shape, {}, sim.chip, None).launch()
        (seconds,) = race(partial(sim.time, launch))
        rate = sim.simulate(launch)["instructions"] / seconds / 1e6
        within(f"simulate {name} {tuple(shape.values())}", seconds, limit, f"{rate:.0f} million instructions a second")
    outputs = []
    command = [sys.executable, "-c", HUGE]
    (seconds,) = race(lambda: outputs.append(subprocess.check_output(command, text=True)), rounds=1)
    gib, peak = map(float, outputs[0].split())
    within(f"profile mhc_post on {gib:.0f} GiB, in a new process", seconds, None, f"peak memory {peak:.0f} MB")
