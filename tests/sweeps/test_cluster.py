"""A real Dask cluster on the loopback address."""

import os
import signal
import threading

import pandas as pd
import pytest

import mhclab
from mhclab.sweeps import Store, grid

distributed = pytest.importorskip("distributed", reason="needs the extra mhclab[cluster]")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, resources={"npu": 1}, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_cards_are_resources_and_a_crash_costs_one_row(fake, client, tmp_path):
    options = {"device": fake.Device("npu:0"), "scheduler": client, "store": tmp_path / "runs.sqlite", "check": False}
    workers = set(client.run(os.getpid).values())
    table = fake.sweep([10], ("lean", "crash", "wide"), **options)
    assert table.time_us.dropna().tolist() == [fake.time(10, "lean"), fake.time(10, "wide")]
    assert "SIGSEGV" in table.status[1]
    assert table.device.nunique() == 1
    assert table.device[0].endswith("/npu:0")
    assert set(client.run(os.getpid).values()) == workers
    assert fake.sweep([10], **options).reused.all()


def test_the_sim_gives_the_same_table_on_a_cluster(client):
    call = ("dequant_bias", grid(m=[3, 64], n=[100, 20000]), {"path": ["whole_row", "panels"]}, "sim:Ascend910B4")
    pd.testing.assert_frame_equal(mhclab.sweep(*call, scheduler=client), mhclab.sweep(*call), check_exact=True)


def test_a_worker_killed_midway_changes_nothing_in_the_table(fake, client, tmp_path, monkeypatch):
    monkeypatch.setattr("mhclab.sweeps.cluster.BATCH_SECONDS", 0.005)
    lengths, store = [*range(1, 200), 2 * fake.WIDEST], tmp_path / "runs.sqlite"
    victim, stored_at_kill = next(iter(client.run(os.getpid).values())), []

    def kill_midway():
        while not stored_at_kill and not ended.wait(0.02):
            if store.exists() and (stored := len(Store(store).samples())) > 50:
                os.kill(victim, signal.SIGKILL)
                stored_at_kill.append(stored)

    ended = threading.Event()
    threading.Thread(target=kill_midway).start()
    try:
        table = fake.sweep(lengths, device=fake.Device(delay=0.004), scheduler=client.scheduler.address, store=store)
    finally:
        ended.set()
    assert 50 < stored_at_kill[0] < 350
    pd.testing.assert_frame_equal(table, fake.sweep(lengths))
