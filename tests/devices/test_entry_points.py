"""Each kernel reaches a card through an entry point of its own, and is seen to run before its time counts."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest

import mhclab
from mhclab import KernelError, chips, custom, ops
from mhclab.devices.launch import Launch
from mhclab.devices.npu import Npu, launchers, sources
from mhclab.studies import doctor

UNMARKED = Path(__file__).with_name("unmarked.cpp")


@pytest.fixture(scope="module")
def kernels():
    return mhclab.compile_kernel(UNMARKED)


def launch(function, *arguments, blocks=1, **changes):
    call = function[blocks].bind(*arguments)
    # As a trusted kernel it needs no second build for printing.
    return Launch(dataclasses.replace(call.kernel, trusted=True, **changes), blocks, arguments, (0,), chips.chip())


def indices(kernels, **changes):
    lines = np.zeros((8, 16), np.int32)
    Npu().run(launch(kernels.indices, lines, blocks=3, **changes))
    return lines[lines[:, 0] > 0, 0].tolist()


def test_an_unmarked_kernel_is_built_as_the_kind_that_mhclab_gives_it(each_cann, kernels):
    assert indices(kernels) == [1] * 3
    assert indices(kernels, kind="mixed", auto_sync=False) == [2] * 6


def test_a_vector_kernel_that_waits_for_other_cores_gets_the_type_that_allows_it(kernels):
    def kernel_type(call):
        return launchers.unit(
            call.kernel, launchers.signature_of(call.kernel, call.kernel.architecture), [1] * len(call.arguments)
        ).kernel_type

    assert kernel_type(kernels.meet[2].bind()) == "KERNEL_TYPE_MIX_AIV_1_0"
    assert kernel_type(kernels.indices[2].bind(None)) == "KERNEL_TYPE_AIV_ONLY"


@pytest.mark.parametrize("each_cann", ["8.1.RC1"], indirect=True)
def test_a_second_kernel_in_a_build_is_lost_by_cann_8_and_that_is_noticed(each_cann, kernels, monkeypatch):
    monkeypatch.setattr(sources, "PRELUDE", sources.PRELUDE.replace("GLOBAL inline", "GLOBAL __global__"))
    with pytest.raises(KernelError, match="indices did not run"):
        indices(kernels)


@pytest.mark.parametrize(("role", "name"), list(enumerate(["indices", "mhclab_keep_busy", "mhclab_evict_l2"])))
def test_no_time_is_given_if_a_kernel_silently_does_nothing(stand_in, kernels, role, name):
    stand_in["lost_kernel"] = role
    timed = launch(kernels.indices, np.zeros(16, np.int32))
    with pytest.raises(KernelError, match=f"^{name} did not run on npu:0"), Npu().timer(timed, "cold"):
        pass


def test_a_kernel_on_the_wrong_cores_is_refused(stand_in, kernels):
    stand_in["all_mixed"] = True
    with pytest.raises(KernelError, match="as 3 cube and 6 vector blocks, but as a vector kernel it must have 0 and 3"):
        indices(kernels)


@pytest.mark.parametrize(("cache", "expected_us"), [("warm", 10), ("cold", 25)])
def test_every_timed_launch_finds_the_values_that_were_given(stand_in, kernels, cache, expected_us):
    count, expected = custom.Output(1, "int32", fill=7), custom.Input(1, "int32", low=7, high=8)
    arguments = (count.placeholder(0), expected.placeholder(0))
    timed = Launch(kernels.consume[1].bind(count, expected).kernel, 1, arguments, (0,), chips.chip())
    with Npu().timer(timed, cache) as sample, Npu().timer(timed, cache) as other:
        assert [sample(), other(), sample()] == pytest.approx([expected_us] * 3, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if (n < 3) a::k<P<half>, 2><<<n, nullptr, s>>>(x);", "if (n < 3) MHCLAB_NO_LAUNCH(x);"),
        ("#define GO(T) k_ ## T \\\n <<<n, 0, s>>> (x)", "#define GO(T) MHCLAB_NO_LAUNCH\\\n (x)"),
        ("template __global__ __cube__ void k<int>();", "template  MHCLAB_CUBE void k<int>();"),
        ('// __global__ k<<<1>>>()\nf("k<<<1>>>()"); operator<<<T>(a);', None),
    ],
)
def test_the_copy_of_a_source_has_no_kernel_and_no_launch(tmp_path, text, expected):
    (tmp_path / "main.cpp").write_text('#include "header.h"\n')
    (tmp_path / "header.h").write_text(f'\ufeff#include "main.cpp"\n{text}', encoding="utf-8")
    (first, main), (second, header) = sources.callable_copy(tmp_path / "main.cpp", []).items()
    assert f'#include "{second}"' in main
    assert header == f'#line 1 "{tmp_path / "header.h"}"\n#include "{first}"\n{expected or text}\n'


def test_the_manual_lists_every_cast_that_departs_from_the_vendors_rule(stand_in):
    for op, shape, forced in doctor.trials():
        ops.get(op).case(shape, forced, Npu().chip, None).check(Npu())
    manual = (Path(__file__).parents[2] / "docs" / "devices.md").read_text(encoding="utf-8")
    listed = re.findall(r"`(\w+\.(?:cpp|h))`", next(line for line in manual.splitlines() if "narrows in place" in line))
    assert stand_in.acl.stand_in_overlaps().decode().splitlines() == [f"{file} narrows in place" for file in listed]
