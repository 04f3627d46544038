"""The audit, on a profile that the sim wrote for the example project."""

import shlex
import shutil
import subprocess

import pandas as pd
import pytest
from click.testing import CliRunner

import mhclab
from mhclab import paths
from mhclab.cli import main
from mhclab.studies import audit, calibration
from mhclab.studies.refit import Refit

FOLDER = paths.EXAMPLES / "silu_mul"
VARY = {"LEAST_ELEMENTS_PER_CORE": [8192], "changes_from_elements": [0]}
COUNTS = {4: 10, 6: 200, 8: 20, 12: 5, 1: 300}  # by rows. One row needs one core under any constant
LONG = 1e6  # seconds, so that the clock decides nothing
TIME = "Task Duration(us)"


def shape(rows):
    return {"gate": f"{rows}x4864", "up": f"{rows}x4864", "dtype": "float16"}


def launch(op, rows, **changes):
    return {
        "OP Type": "SiluMul",
        "Task Type": "AI_VECTOR_CORE",
        "Block Dim": op.rule(**shape(rows)).blocks,
        "Input Shapes": f'"{rows},4864;{rows},4864"',
        "Input Data Types": "FLOAT16;FLOAT16",
        "Output Shapes": f'"{rows},4864"',
        **mhclab.profile(op, shape(rows)).pipe_times,
        **changes,
    }


def saved(rows, folder):
    pd.DataFrame(rows).convert_dtypes().to_csv(folder / "op_summary.csv", index=False, na_rep="N/A")
    return folder / "op_summary.csv"


def replayed(rows, folder, operators=(FOLDER,), **options):
    """No constant is searched."""
    table = mhclab.audit(saved(rows, folder), operators, vary={}, budget=LONG, progress=False, **options)
    return table.sort_values("input_shapes", ignore_index=True)


@pytest.fixture(scope="module")
def op():
    return mhclab.load_operator(FOLDER)


@pytest.fixture(scope="module")
def profile(op, tmp_path_factory):
    rows = [row for size, count in COUNTS.items() for row in [launch(op, size)] * count]
    rows[0] = launch(op, 4, **{TIME: 3000})  # a stall, which no constant wins back
    rows += [launch(op, 7, **{TIME: 90_000}), launch(op, 2, **{"OP Type": "<b>=Unknown"})]
    rows += [{"OP Type": "hcom_allReduce_", "Task Type": "HCCL", TIME: 5000}]
    rows += [launch(op, 2, **{"OP Type": "Cast", "Task Type": "AI_CPU"})]
    return saved(rows, tmp_path_factory.mktemp("profile"))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("audit") / "my audit"


@pytest.fixture(scope="module")
def table(profile, out):
    return mhclab.audit(profile, [paths.EXAMPLES], out=out, vary=VARY, budget=LONG, progress=False)


def test_the_planted_loss_comes_first_and_all_time_is_accounted_for(table, profile):
    first = table.iloc[0]
    assert (first.input_shapes, first["count"], first.blocks, first.simulated_blocks) == ("6,4864;6,4864", 200, 1, 1)
    assert "only 1 of 48 cores" in first.limit
    assert "LEAST_ELEMENTS_PER_CORE = 8192" in first.advice and "4 blocks" in first.better_plan
    assert first.attributes == "beta=1.0 (default)"
    assert table.saving_us.is_monotonic_decreasing
    assert table.total_us.sum() == pytest.approx(pd.read_csv(profile)[TIME].sum())
    totals = audit.by_outcome(table).set_index("outcome")
    others = {"disagrees": 1, "unknown operator": 1, "not on an AI core": 1, "communication": 1}
    assert totals["count"].to_dict() == {"judged": sum(COUNTS.values()), **others}
    assert totals.saving_us.drop("judged").sum() == 0
    assert len(audit.finding(table).verdict.split()) <= 60


def test_the_saving_is_what_the_commands_patch_gives(table, out, op, tmp_path):
    words = shlex.split((out / "refit.sh").read_text())
    shapes, folder = (words[words.index(option) + 1] for option in ("--shapes", "--operator"))
    shutil.copytree(folder, copy := tmp_path / "silu_mul")
    subprocess.run(["git", "init", "-q"], cwd=copy, check=True)
    study = Refit(device="sim", shapes=shapes, operator=copy, vary=VARY, budget=LONG, progress=False)
    mhclab.export.write(tmp_path / "fit", study.constants, study.evidence, copy)
    subprocess.run(["git", "apply", tmp_path / "fit" / "constants.patch"], cwd=copy, check=True)
    before, after = (
        mhclab.sweep(each, list(map(shape, COUNTS)), check=False, progress=False).time_us
        for each in (op, mhclab.load_operator(copy))
    )
    assert 0 < table.saving_us.sum() == pytest.approx(((before - after) * list(COUNTS.values())).sum(), rel=0.01)


def test_the_command_loads_an_operator_with_the_options_that_it_was_given(table, tmp_path):
    given = mhclab.load_operator(FOLDER, auto_sync=True, tie="ALIGN_ELEMENTS")
    refits = audit.report.proposals(table, {given: pd.DataFrame([shape(4)])}, tmp_path, [], {})
    audit.report.write(table, tmp_path, refits)
    words = shlex.split((tmp_path / "refit.sh").read_text())
    loaded = mhclab.ops.get(words[words.index("--operator") + 1])
    assert (loaded.folder, loaded.options) == (FOLDER, {"auto_sync": True, "tie": ["ALIGN_ELEMENTS"]})


def test_a_launch_whose_code_was_cached_is_replayed_so(op, tmp_path):
    repeated = mhclab.devices.Sim().with_cached_code()
    cold, between, warm = (
        mhclab.profile(op, shape(1), device=sim, cache=cache)
        for sim, cache in (("sim", "cold"), (repeated, "cold"), ("sim", "warm"))
    )
    assert cold.time_us > between.time_us > warm.time_us
    pd.DataFrame([launch(op, 1, **between.pipe_times)]).to_csv(file := tmp_path / "op_summary.csv", index=False)
    row = mhclab.audit(file, operators=[op], vary=VARY, progress=False).iloc[0]
    assert (row.outcome, row.cache, row.error) == ("judged", "cold data", pytest.approx(0, abs=1e-3))


def test_the_folder_keeps_users_text_as_text(table, out):
    page = (out / "report.html").read_text()
    assert "<img" in page and "&lt;b&gt;=Unknown" in page and "<b>=Unknown" not in page
    assert pd.read_csv(out / "audit.csv").saving_us.tolist() == pytest.approx(table.saving_us.tolist())


def test_a_refit_takes_the_profile_as_its_workload(profile, op):
    workload = Refit(device="sim", shapes=profile, operator=op, progress=False).workloads["silu_mul"]
    assert dict(zip(workload.gate, workload["count"], strict=True)) == {
        f"{rows}x4864": count for rows, count in {**COUNTS, 7: 1}.items()
    }


def test_a_calibration_takes_the_launches_that_its_checkout_reproduces(op, tmp_path):
    rows = [launch(op, 4), launch(op, 8, **{"Block Dim": 40}), launch(op, 2, **{"OP Type": "Other"})]
    rows[0][TIME] *= 2
    table = calibration.compare(saved(rows, tmp_path), operators=[paths.EXAMPLES])
    (kept,) = table[table.status == "ok"].itertuples()
    assert kept.time_us == pytest.approx(2 * kept.simulated_us)
    assert kept.aiv_vec_time_us == pytest.approx(rows[0]["aiv_vec_time(us)"])
    assert set(table.status) == {
        "ok",
        "its tiling gives 2 blocks, and the profile has 40",
        "no checkout defines its operator",
    }


def test_each_kind_of_disagreement_is_named(op, tmp_path):
    rows = [
        launch(op, 2, **{"Block Dim": 40}),
        launch(op, 3, **{"aiv_vec_time(us)": 500}),
        launch(op, 4, **{"Output Shapes": '"4,2432"'}),
        launch(op, 5, **{TIME: 0.1}),
        launch(op, 6, **{"Input Shapes": '"6,4864;7,4864"'}),
        launch(op, 7, **{"Input Data Types": "INT8;INT8"}),
    ]
    table = replayed(rows, tmp_path)
    assert table.outcome.tolist() == ["disagrees"] * 4 + ["cannot be replayed"] * 2
    causes = ["has 40", "aiv_vec is", "y is 4x4864 here", "the time is", "up must have the shape", "gate is int8"]
    assert all(cause in status for cause, status in zip(causes, table.status, strict=True))


def test_attributes_come_from_the_profile_then_from_the_user(op, tmp_path):
    rows = [launch(op, 2, beta=0.5), launch(op, 3, Attributes="beta:2"), launch(op, 4)]
    table = replayed(rows, tmp_path, attributes={"SiluMul": {"Beta": 3}})
    assert table.attributes.tolist() == ["beta=0.5 (from the profile)", "beta=2 (from the profile)", "beta=3 (given)"]
    for name in ("betta", "gate"):
        with pytest.raises(TypeError, match=name):
            replayed(rows, tmp_path, attributes={"SiluMul": {name: 3}})


def test_a_project_that_does_not_build_costs_its_rows(op, tmp_path):
    (host := tmp_path / "checkout" / "broken" / "op_host").mkdir(parents=True)
    (host / "broken.cpp").write_text("#error unfinished\nOP_ADD(Broken);\n")
    table = replayed([launch(op, 2, **{"OP Type": "Broken"}), launch(op, 4)], tmp_path, [tmp_path / "checkout", op])
    assert table.outcome.tolist() == ["does not build", "judged"]
    assert "unfinished" in table.status[0]


def test_without_a_checkout_the_built_in_operators_stand_in(tmp_path):
    product = {"m": 16, "n": 512, "k": 1024, "layout_b": "col", "dtype": "bfloat16"}
    scaled = {"m": 64, "n": 512, "bias_dtype": "int32", "dtype": "float16"}
    rows = [
        ("MatMulV2", "16,1024;512,1024", "DT_BF16;DT_BF16", "16,512", "DT_BF16", mhclab.profile("matmul", product)),
        (
            "DequantBias",
            "64,512;512;;512",
            "INT32;FLOAT;;INT32",
            "64,512",
            "FLOAT16",
            mhclab.profile("dequant_bias", scaled),
        ),
    ]
    names = ["OP Type", "Input Shapes", "Input Data Types", "Output Shapes", "Output Data Types", TIME]
    table = replayed([dict(zip(names, (*row[:-1], row[-1].time_us), strict=True)) for row in rows], tmp_path, ())
    assert table.op.tolist() == ["matmul", "dequant_bias"]
    assert table.error.tolist() == pytest.approx([0, 0])
    assert table.note.str.contains("the library's own plan is unknown").all()


def test_a_spent_budget_leaves_rows_and_the_command_says_so(profile, tmp_path):
    words = ["audit", str(profile), "--operator", str(FOLDER), "--budget", "1e-9", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0 and "out of time" in result.output
    assert set(pd.read_csv(tmp_path / "out" / "audit.csv").query("type == 'SiluMul'").outcome) == {"out of time"}


def test_a_search_past_its_time_limit_is_given_up(op):
    with pytest.raises(TimeoutError):
        Refit(device="sim", shapes=[shape(4)], operator=op, vary=VARY, time_limit=0, progress=False).fit()


def test_dask_gives_the_same_replay(op, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None, protocol="inproc://") as client:
        table = replayed([launch(op, 4), launch(op, 8)], tmp_path, scheduler=client)
    assert table.error.tolist() == pytest.approx([0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cpu"}, "must be a sim"),
        ({"budget": 0}, "positive number"),
        ({"attributes": {"Silu": {}}}, "no launch of 'Silu'"),
        ({"operators": [paths.DATA]}, "holds no operator project"),
        ({"operators": ["no/such/checkout"]}, "is not a folder"),
        ({"profile": FOLDER / "shapes.csv"}, "not a profiler's file"),
    ],
)
def test_mistakes_name_their_cause(profile, options, message):
    with pytest.raises((ValueError, OSError), match=message):
        mhclab.audit(**{"profile": profile, "progress": False, **options})


@pytest.mark.parametrize("name", ["kernel_details_level0", "kernel_details_level1", "op_summary_cann9.0_direct_launch"])
def test_real_profiles_keep_their_totals(shared, name):
    file = shared / "profiler" / f"{name}.csv"
    table, raw = mhclab.audit(file, budget=1e-9, progress=False), pd.read_csv(file)
    assert table["count"].sum() == len(raw)
    assert table.total_us.sum() == pytest.approx(raw.filter(like="Duration").sum().item())
