"""Which headers a kernel may name without having them, and which of mhclab's own it needs."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from mhclab import paths
from mhclab.devices.preprocessing import preprocess

HEADERS = paths.KERNELS / "host"
_HIGH_LEVEL_GROUPS = "activation|filter|hccl|index|math|matmul|matrix|normalization|pad|quantization|reduce|select|sort"
# CANN's headers for kernels. What they declare comes from kernel_operator.h and from library/.
_OF_CANN = rf"""
    (?:(?:\.\.|basic_api|interface|impl|impl/basic_api|impl/dav_c220|dav_c220|utils)/)?
    kernel_(?:operator|(?:basic|vec|cube|prof_trace)_intf|tensor|tpipe|type|common|utils|event|log|macros|reg|scalar|api
              |(?:operator|struct|utils|tensor|tpipe)_\w+|base_types|pop_stack_buffer)\.h
  | kernel_tiling/kernel_tiling\.h
  | (?:adv_api|atvoss|basic_api|c_api|simt_api|micro_api|(?:include/)?tensor_api)/.*
  | ascendc/(?:host_api|basic_api|highlevel_api)/.*
  | lib/(?:matmul_intf\.h|(?:{_HIGH_LEVEL_GROUPS}|transpose|std)/.*|\w+/kernel_operator_\w+\.h)
  | (?:utils/)?std/(?:algorithm|cmath|tuple|type_traits|utility)\.h
  | utils/(?:init_global_memory|debug/asc_\w+|base/sys_\w+)\.h
  | pad/broadcast\.h | quantization/ascend_\w+\.h | math/erf\.h | matmul/tiling\.h
  | op_kernel/(?:platform|math)_util\.h | version/\w+_version\.h | stub_(?:def|fun)\.h
"""
# Those that only host code needs: CANN's, its samples', and those of common libraries.
_OF_THE_HOST = r"""
    (?:\./)?(?:acl|aclnn|aclnnop|hccl|register|graph|exe_graph|opdev|toolchain|op_common
              |tiling/platform|torch|torch_npu|ATen|c10|pybind11|nanobind|numpy|gtest|gmock|benchmark|boost|fmt|spdlog|nlohmann|opencv2|Eigen
              |gflags|glog)/.*
  | tiling/tiling_api\.h | log/(?:log|error_code)\.h
  | platform/platform_(?:ascendc|info|infos_def)\.h | runtime/rt\w*\.h
  | (?:acl|aclrtlaunch_\w+|aclnn_\w+|aicpu_api|tikicpulib|cpu_debug\w*|data_utils|securec|slog|Python|assert)\.h
  | cassert
"""
_NOT_NEEDED = re.compile(f"{_OF_CANN}|{_OF_THE_HOST}", re.VERBOSE)


def reads_as_empty(header: str) -> bool:
    """Whether a header that cannot be found is one of CANN's or of a host library's, and so need not exist."""
    return bool(_NOT_NEEDED.fullmatch(header))


@cache
def library() -> dict[str, list[Path]]:
    """For each name of the high-level API, the headers that list it after `// Names:`."""
    found: dict[str, list[Path]] = {}
    for path in sorted(HEADERS.glob("library/**/*.h")):
        for name in " ".join(re.findall(r"(?m)^// Names:(.*)", path.read_text(encoding="utf-8"))).split():
            found.setdefault(name, []).append(path)
    return found


def needed_for(names: Collection[str]) -> list[Path]:
    """The high-level API is compiled only as far as a kernel names it."""
    return sorted({path for name, headers in library().items() if name in names for path in headers})


@cache
def calls_in(header: Path) -> frozenset[str]:
    """The functions of the API that one of mhclab's headers declares, with those of the headers that it includes."""
    return frozenset(re.findall(r"\bvoid ([A-Z]\w*)\s*\([^;{]*\bSite site\b", preprocess(header)))


def high_level_calls(built: Path) -> set[str]:
    """Each high-level call leaves its name in a kernel that is built with it."""
    return {name.decode() for name in re.findall(rb"mhclab-high-level:(\w+)", built.read_bytes())}
