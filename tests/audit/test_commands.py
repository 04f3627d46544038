"""The commands that an audit writes name the operator, the chip and the timing that it used."""

import shlex
import shutil

import pandas as pd
import pytest

import mhclab
from mhclab import devices, ops, paths
from mhclab.studies import calibration
from mhclab.studies.refit import fresh

FOLDER = paths.EXAMPLES / "silu_mul"
VARY = {"LEAST_ELEMENTS_PER_CORE": [8192], "changes_from_elements": [0]}


@pytest.fixture(autouse=True)
def few_fresh_shapes(monkeypatch):
    """They take most of an audit's time, and a command does not depend on them."""
    monkeypatch.setattr(fresh, "FRESH_SHAPES", 20)


def profile_of(op, sim, folder):
    time_us = mhclab.profile(op, {"gate": "6x4864", "up": "6x4864", "dtype": "float16"}, device=sim).time_us
    row = {"OP Type": "SiluMul", "Input Shapes": "6,4864;6,4864", "Input Data Types": "FLOAT16;FLOAT16"}
    pd.DataFrame([row | {"Task Duration(us)": time_us}]).to_csv(folder / "op_summary.csv", index=False)
    return folder / "op_summary.csv"


def options_written(operator, sim, folder):
    out = folder / "me@work" / "audit"
    mhclab.audit(
        profile_of(operator, sim, folder), operator, out=out, device=sim, vary=VARY, budget=1e6, progress=False
    )
    words = shlex.split((out / "refit.sh").read_text())[2:]
    return dict(zip(words[::2], words[1::2], strict=True))


@pytest.mark.parametrize("changes", [{}, {"clock_mhz": 1500}])
def test_the_command_has_the_sim_of_the_audit(changes, tmp_path):
    sim = devices.Sim(mhclab.chip().replace(**changes), devices.Sim().timing.perturbed(0.1))
    options = options_written(FOLDER, sim, tmp_path)
    assert options["--operator"] == str(FOLDER)
    assert devices.get(options["--device"], options.get("--chip")).fingerprint == sim.fingerprint


def test_a_project_with_several_operators_is_refitted_and_calibrated(tmp_path):
    shutil.copytree(FOLDER, project := tmp_path / "ours")
    definition = (project / "op_host" / "silu_mul_def.cpp").read_text()
    (project / "op_host" / "other_def.cpp").write_text(definition.replace("SiluMul", "Other"))
    options = options_written(mhclab.load_operator(project, name="SiluMul"), devices.Sim(), tmp_path)
    assert (options["--operator"], options["--device"]) == (f"{project}:SiluMul", "sim:Ascend910B2")
    assert ops.get(options["--operator"]).name == "silu_mul"

    (row,) = calibration.compare(tmp_path / "op_summary.csv", operators=[project]).itertuples()
    assert row.simulated_us == pytest.approx(row.time_us)
    with pytest.raises(ValueError, match="FOLDER:NAME"):
        ops.get(project)
