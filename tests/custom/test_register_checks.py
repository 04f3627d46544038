"""The checks of vector functions: each fault is named at its line, and what only looks like one passes."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mhclab

SOURCE = Path(__file__).with_name("register_faults.cpp")
LINES = {
    match[1]: n for n, line in enumerate(SOURCE.read_text().split("\n"), 1) if (match := re.search(r"// (\w+)$", line))
}
FAULTS = {
    "outside_a_function": "outside a vector function",
    "misaligned_load": "misaligned: UB address 16 is not a multiple of 32",
    "misaligned_store": "misaligned: UB address 2052 is not a multiple of 32",
    "not_in_ub": "not in UB",
    "past_ub": "buffer overflow: address 254175 is outside UB",
    "store_past_the_buffer": "buffer overflow: 256 bytes from UB address 2848 run 32 past the end",
    "one_turn_too_many": "buffer overflow: 256 bytes from UB address 3072 run 256 past the end",
    "runs_on": "buffer overflow: 256 bytes from UB address 3072 run 256 past the end",
    "loads_run_on": "buffer overflow: UB address 3072 is outside the buffer .* reaches byte 0 of argument y",
    "freed_too_soon": "on pipe MTE2 it writes UB address 0, which LoadAlign .*::V_MTE2",
    "load_after_a_helpers_store": "missing LocalMemBar: it may load UB address 3072 before StoreAlign",
    "load_past_the_buffer": "buffer overflow: UB address 1024 is outside .* reaches byte 224 of argument y",
    "gather_past_the_buffer": "buffer overflow: UB address 1024 is outside .* reaches byte 0 of argument y",
    "scatter_past_the_buffer": "buffer overflow: 4 bytes from UB address 3076 run 8 past the end",
    "tail_is_stored": "uninitialised read: UB address 200 .* reaches byte 200 of argument y through DataCopyPad",
    "tail_is_summed": "uninitialised read: UB address 200 .* reaches byte 0 of argument y",
    "tail_decides_a_store": "uninitialised read: UB address 200 .* reaches byte 200 of argument y",
    "tail_is_an_index": "uninitialised read: UB address 200 .* decides an address through Scatter",
    "empty_register": "uninitialised read: one of its registers was never written",
    "load_before_the_copy": "on pipe V it reads UB address 3072, which DataCopy at line .* writes .*::MTE2_V",
    "copy_before_the_store": "on pipe MTE3 it reads UB address 2048, which StoreAlign .*::V_MTE3",
    "copy_before_the_load": "on pipe MTE2 it writes UB address 0, which LoadAlign .*::V_MTE2",
    "store_before_the_copy": "on pipe V it writes UB address 3072, which DataCopy .*::MTE2_V",
    "load_after_store": "missing LocalMemBar: it may load UB address 3072 before StoreAlign .*STORE, MemType::VEC_LOAD",
    "store_after_load": "missing LocalMemBar: it may store to UB address 0 before LoadAlign .*LOAD, MemType::VEC_STORE",
    "store_after_store": "missing LocalMemBar: it may store to .* before StoreAlign .*STORE, MemType::VEC_STORE",
    "no_post": "missing StoreUnAlignPost: it holds back its last bytes, from UB address 2080 on, .* byte 32 of",
    "no_post_over_old_values": "missing StoreUnAlignPost: it holds back its last bytes",
    "no_post_between_rows": "missing StoreUnAlignPost: .* a store that ended elsewhere, and they go to UB address 2112",
    "no_pre": "missing LoadUnAlignPre: .* the block of UB address 12,",
    "no_squeeze": "must follow a Squeeze",
}


@pytest.fixture(scope="module")
def built():
    return mhclab.compile_kernel(SOURCE, chip="950PR")


def arrays():
    return np.arange(256, dtype=np.float32), np.zeros(256, np.float32)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_line(built, name):
    with pytest.raises(mhclab.KernelError, match=rf"faults.cpp:{LINES[name]}: \S+ in block 0: .*{FAULTS[name]}"):
        built[name][1](*arrays())


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("name", [*re.findall(r"\((right_\w+)", SOURCE.read_text()), "mixed"])
def test_what_only_looks_like_a_fault_passes(built, name, device):
    x, y = arrays()
    with warnings.catch_warnings():
        warnings.simplefilter("error", mhclab.KernelWarning)
        assert built[name][1](x, y, device=device).checked
    count = 50 if name == "right_with_an_unused_tail" else 64
    np.testing.assert_array_equal(y[:count], x[:count])


def test_a_loop_that_never_ends_is_stopped(built):
    with pytest.raises(mhclab.KernelError, match=f":{LINES['endless']}: .*a loop probably never ends"):
        built.endless[1](*arrays(), check=False)


def test_stores_that_run_on_into_the_next_buffer_are_a_warning_in_an_operator_project(built):
    call = built.runs_on[1].bind(*arrays())
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES['runs_on']}: .*into the next one at UB address 3072"):
        replace(call, kernel=replace(call.kernel, of_project=True)).run()


def test_a_store_past_a_fixed_tensor_is_a_warning_if_no_other_follows(built):
    x, y = arrays()
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES['past_the_last_tensor']}: .*run 224 past the end"):
        built.past_fixed_tensors[1](x, y)
    with pytest.raises(mhclab.KernelError, match=f":{LINES['past_another_tensor']}: .*run 224 past the end"):
        built.past_fixed_tensors[1](x + 1, y)


def test_the_wrong_barrier_between_distant_accesses_is_a_warning_and_none_an_error(built):
    x, y = arrays()
    message = f":{LINES['long_after_a_store']}: .*missing LocalMemBar"
    with pytest.warns(mhclab.KernelWarning, match=message):
        built.long_after_a_store[1](x, y)
    with pytest.raises(mhclab.KernelError, match=message):
        built.long_after_a_store[1](x + 1, y)


def test_without_the_checks_a_missing_post_leaves_the_old_values(built):
    x, y = arrays()
    built.no_post_over_old_values[1](x, y, check=False)
    np.testing.assert_array_equal(y[:16], np.r_[x[:8], x[72:80]])


def test_without_the_checks_a_missing_pre_loses_the_first_block(built):
    x, y = arrays()
    built.no_pre[1](x, y, check=False)
    np.testing.assert_array_equal(y[:64], np.r_[[np.nan] * 5, x[8:67]])


def test_a_jump_between_unaligned_loads_is_a_warning(built):
    x, y = arrays()
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES['no_pre_after_a_jump']}: .*block of UB address 524"):
        built.no_pre_after_a_jump[1](x, y)
    np.testing.assert_array_equal(y[:64], x[131:195])


@pytest.mark.parametrize("name", ["store_after_an_older_load", "store_after_the_last_turn"])
def test_a_store_that_follows_only_a_later_load_is_a_warning(built, name):
    x, y = arrays()
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES[name]}: .*missing LocalMemBar: it may store to .* before"):
        built[name][1](x, y)
    np.testing.assert_array_equal(y[:64], x[:64])


def test_equal_indices_of_a_scatter_are_a_warning(built):
    x, y = arrays()
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES['equal_indices']}: .*lanes 0 and 1 have the same index, 0"):
        built.equal_indices[1](x, y)
    assert y[0] == x[63]


def test_a_register_can_be_printed(built, capfd):
    built.dumps[1](*arrays())
    first, whole = capfd.readouterr().out.split("asc_dump 6")
    assert [float(word) for word in first.split(":")[1].split()] == [8, 9, 10]
    assert [float(word) for word in whole.split(":")[1].split()] == list(range(8, 72))


def test_squeezed_elements_are_stored_at_the_ar_register(built):
    x, y = arrays()
    built.squeezed[1](x, y)
    np.testing.assert_array_equal(y[:46], np.r_[x[:64:3], x[64:128:3], 44 * 4, 0])


@pytest.mark.parametrize("name", ["load_after_store", "store_after_load", "store_after_store"])
def test_a_missing_barrier_is_a_warning_in_an_operator_project(built, name):
    x, y = arrays()
    call = built[name][1].bind(x, y)
    with pytest.warns(mhclab.KernelWarning, match=f":{LINES[name]}: .*missing LocalMemBar"):
        replace(call, kernel=replace(call.kernel, of_project=True)).run()
    np.testing.assert_array_equal(y[:64], x[:64])
