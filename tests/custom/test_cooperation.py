import numpy as np
import pytest


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("way", ["ib_flags", "soft_sync_all", "sync_all", "group_barriers", "its_own_loop"])
def test_blocks_can_wait_for_later_ones(kernels, way, device):
    out = np.zeros((6, 16), np.int32)
    run = kernels("cooperation")[f"by_{way}"][5](out, np.zeros(1024, np.int32), device=device)
    assert out[:, 0].tolist() == [5, 4, 3, 2, 1, 0]
    assert run.time_us > 0


def test_blocks_take_turns_in_order(kernels):
    out = np.zeros(8, np.int32)
    kernels("cooperation").in_turn[4](out, np.zeros(32, np.int32))
    assert out[0] == 12341234


def test_pools_share_memory_and_give_their_buffers_back(kernels):
    out = np.zeros((80, 8), np.int32)
    kernels("cooperation").pools[1](out, None)
    assert (out == np.arange(80)[:, None]).all()
