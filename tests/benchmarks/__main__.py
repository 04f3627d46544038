"""Runs every bench_NAME.py here, or those named: python tests/benchmarks matmul rules"""

import runpy
import sys
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
        print(f"\n{name}", flush=True)
        runpy.run_path(str(HERE / f"bench_{name}.py"))["run"]()
