import pandas as pd
import pytest

import mhclab
from mhclab.heuristics import dequant_bias

ARGUMENTS = {"M": "m", "N": "n", "has_activate_scale": "activate_scale", "bias_dtype": "bias_dtype"}


def chip_with(vector_cores, usable_ub_bytes):
    return mhclab.chip().replace(vector_cores=vector_cores, ub_bytes=usable_ub_bytes, reserved_bytes=0)


@pytest.fixture(scope="module")
def golden(shared):
    return pd.read_csv(shared / "golden/dequant_bias/tiling_executed.csv")


def test_every_golden_row(golden):
    for row in golden.to_dict("records"):
        shape = {ours: row[theirs] for theirs, ours in ARGUMENTS.items()}
        chip = chip_with(row["vector_cores"], row["ub_bytes"])
        if not row["accepted"]:
            with pytest.raises(mhclab.DoesNotFit):
                dequant_bias(**shape, chip=chip)
            continue
        decision = dequant_bias(**shape, chip=chip)
        assert list(decision.tiling) == ["M", "N", *golden.columns[8:]]
        assert decision.tiling == {name: row[name] for name in decision.tiling}
        assert (decision.tiling_key, decision.blocks) == (row["tiling_key"], row["vector_cores"])
        assert decision.path == ("whole_row" if row["N"] <= 8192 else "panels")


def test_the_golden_table(golden, either_engine):
    for (cores, ub_bytes), rows in golden.groupby(["vector_cores", "ub_bytes"]):
        table = dequant_bias.table(rows[list(ARGUMENTS)].rename(columns=ARGUMENTS), chip=chip_with(cores, ub_bytes))
        accepted = rows.accepted == 1
        assert (table.status == "ok").equals(accepted)
        ours = table.loc[accepted, ["tiling_key", *dequant_bias.fields[6:]]]
        assert ours.to_numpy().tolist() == rows.loc[accepted, "tiling_key":].to_numpy().tolist()
        assert table.loc[~accepted, list(dequant_bias.fields)].isna().all(axis=None)


def test_what_upstreams_own_tests_fix(shared):
    for row in pd.read_csv(shared / "golden/dequant_bias/tiling_upstream_tests.csv").to_dict("records"):
        bias = "float16" if row["bias_dtype"] == "present" else row["bias_dtype"]
        decision = dequant_bias(row["M"], row["N"], bias, True, chip=chip_with(row["vector_cores"], 196608))
        ours = decision.tiling | {"block_dim": decision.blocks, "tiling_key": decision.tiling_key}
        fixed = {name: row[name] for name in ours if pd.notna(row[name])}
        assert len(fixed) >= 4
        assert fixed == {name: ours[name] for name in fixed}


def test_the_rows_that_upstream_would_skip_are_a_hazard():
    assert not dequant_bias(m=200, n=12000, chip="910B3").hazards
    (hazard,) = dequant_bias(m=200, n=12000, chip=chip_with(40, 196608)).hazards
    assert "only 3 of its 5 rows" in hazard


@pytest.mark.parametrize(("m", "activate_scale", "widest"), [(40, False, 12256), (25000, True, 12112)])
def test_whole_rows_can_be_forced_up_to_the_widest_that_fits(m, activate_scale, widest):
    settings = {"chip": mhclab.chip("910B3"), "force": {"path": "whole_row"}}
    assert dequant_bias.widest_row(settings["chip"], m * activate_scale) == widest
    assert dequant_bias(m, widest, "int32", activate_scale, **settings).ws_buffer_size == 4 * widest
    with pytest.raises(mhclab.DoesNotFit, match=r"needed_bytes .* ≥ usable_ub_bytes"):
        dequant_bias(m, widest + 1, "int32", activate_scale, **settings)


def test_a_forced_panel():
    decision = dequant_bias(m=480, n=5000, force={"panel": 2048})
    assert (decision.path, decision.ws_buffer_size, decision.per_core_loop_row) == ("panels", 8192, 10)
    with pytest.raises(mhclab.DoesNotFit, match="multiple of 16"):
        dequant_bias(m=480, n=5000, force={"panel": 1000})
    with pytest.raises(mhclab.DoesNotFit, match="whole_row"):
        dequant_bias(m=480, n=5000, force={"path": "whole_row", "panel": 2048})


def test_8192_is_what_the_same_reasoning_gives_on_a2():
    wide = dequant_bias.constants.replace(whole_row_columns=2**20, panel_columns=2**20)
    assert wide.for_chip("910B2") == dequant_bias.constants
    assert wide.for_chip(chip_with(48, 98048)).changes == {"whole_row_columns": 4096, "panel_columns": 4096}
