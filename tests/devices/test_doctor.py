import os

import pytest
from click.testing import CliRunner

from mhclab import chips, ops, paths
from mhclab.cli import main
from mhclab.devices import Cpu, npu, signatures
from mhclab.studies import doctor


def run(*arguments):
    return CliRunner().invoke(main, ["doctor", *arguments])


@pytest.mark.skipif(bool(npu.cards()), reason="there is a card")
def test_without_a_card_it_says_what_is_missing():
    result = run()
    assert result.exit_code == 0
    assert "missing  npu: " in result.output
    assert "no card to check" in result.output


def test_every_kernel_is_right_through_each_recipe(each_cann):
    result = run()
    assert result.exit_code == 0, result.output
    assert "cards: 2" in result.output
    assert f"npu:0: {len(list(doctor.trials())) + 2} ok, 0 failed, 0 skipped." in result.output
    assert "warm 10 µs" in result.output
    assert "cold 25 µs" in result.output


def test_the_trials_launch_every_operators_kernels():
    launched = {
        ops.get(op).case(shape, forced, chips.chip(), None).launch().kernel for op, shape, forced in doctor.trials()
    }
    assert {trial.op for trial in doctor.trials()} == set(ops.names())
    sources = [source for source in (paths.KERNELS / "ops").glob("*.cpp") if source.stem != "probes"]
    assert {kernel.name for kernel in launched} >= {each.name for source in sources for each in signatures.read(source)}


def test_a_wrong_result_a_crash_and_a_missing_card_are_lines_of_the_report(monkeypatch):
    class Faulty(Cpu):
        def run(self, launch):
            if launch.arguments[0].dtype == "float16":
                os.abort()
            if launch.arguments[0].dtype != "float32":
                super().run(launch)

    some = list(doctor.trials())[:6:2]
    monkeypatch.setattr(doctor, "trials", lambda: some)
    _, unwritten, crashed, right, _ = doctor.examine(Faulty())
    assert (unwritten.status, crashed.status, right.status) == ("FAILED", "FAILED", "ok")
    assert "differs from NumPy" in unwritten.detail
    assert "SIGABRT" in crashed.detail
    result = run("--device", "npu:99")
    assert result.exit_code == 1
    assert "FAILED   npu:99: " in result.output
