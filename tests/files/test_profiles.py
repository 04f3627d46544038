"""Profiler files: the real ones in ../shared, and made-up ones for what those lack."""

import csv
import re

import openpyxl
import pandas as pd
import pytest

import mhclab
from mhclab.files.profiles import DAMAGED

REAL = {
    "OpBasicInfo_cann8.3_from_readme.csv": ("Op Name", "Task Duration(us)", 0),
    "kernel_details_level0.csv": ("Name", "Duration(us)", 0),
    "kernel_details_level1.csv": ("Name", "Duration(us)", 1),
    "kernel_details_old.csv": ("Name", "Duration(us)", 0),
    "mstuner_catlass_run1.csv": ("description", "task_duration(us)", 481),
    "mstuner_catlass_run2.csv": ("description", "task_duration(us)", 481),
    "op_summary_2026_simt.csv": ("Op Name", "Task Duration(us)", 0),
    "op_summary_cann9.0_direct_launch.csv": ("Op Name", "Task Duration(us)", 0),
    "tensorcast_MatMulV2.csv": (None, "Average Duration(us)", 10),
}
HEADER = ["Op Name", "OP Type", "Task Duration(us)", "Block Dim"]
HEADER += ["Input Shapes", "Input Data Types", "Input Formats", "Output Shapes", "Output Formats"]
SHAPE = ["m", "n", "k", "layout_a", "layout_b"]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def launch(inputs, output, kind="MatMulV2", formats="ND;ND", time=5.5):
    return [f"aclnn_{kind}", kind, time, 24, f'"{inputs}"', "FLOAT16;FLOAT16", formats, f'"{output}"', "ND"]


def is_decimal(cell):
    return re.fullmatch(r"\d+\.\d+", cell)


def test_every_real_file_is_covered(shared):
    assert {path.name for path in (shared / "profiler").iterdir()} == {*REAL, "INDEX.csv"}


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_gives_a_row_for_each_launch(shared, name):
    name_column, time_column, matmuls = REAL[name]
    header, *rows = cells(shared / "profiler" / name)
    table = mhclab.read_profile(shared / "profiler" / name)
    whole = [len(row) == len(header) for row in rows]
    assert table.status.tolist() == ["ok" if is_whole else DAMAGED for is_whole in whole]
    assert table.time_us.dropna().tolist() == [
        float(row[header.index(time_column)]) for row in rows if len(row) == len(header)
    ]
    if name_column:
        assert table.name.tolist() == [row[header.index(name_column)] for row in rows]
    assert table.m.notna().sum() == matmuls
    assert set(table.source) == {"imported"}


@pytest.mark.parametrize("trims_zeros", [False, True])
@pytest.mark.parametrize("name", REAL)
def test_a_real_file_reads_the_same_once_excel_has_saved_it(shared, tmp_path, name, trims_zeros):
    header, *rows = cells(shared / "profiler" / name)

    def local(cell):
        if not is_decimal(cell):
            return cell
        return (cell.rstrip("0").rstrip(".") if trims_zeros else cell).replace(".", ",")

    rows = [[*map(local, row), *[""] * (len(header) - len(row))] for row in rows]
    blank = [""] * len(header)
    saved = write(
        tmp_path / name, [["Run 3; cold", *blank[1:]], blank, header, rows[0], [], *rows[1:], blank], delimiter=";"
    )
    pd.testing.assert_frame_equal(mhclab.read_profile(saved), mhclab.read_profile(shared / "profiler" / name))


@pytest.mark.parametrize("name", ["kernel_details_level1.csv", "kernel_details_old.csv", "tensorcast_MatMulV2.csv"])
def test_a_real_file_reads_the_same_as_a_workbook(shared, tmp_path, name):
    book = openpyxl.Workbook()
    for row in cells(shared / "profiler" / name):
        book.active.append([float(cell) if is_decimal(cell) else int(cell) if cell.isdigit() else cell for cell in row])
    book.save(saved := (tmp_path / name).with_suffix(".xlsx"))
    pd.testing.assert_frame_equal(mhclab.read_profile(saved), mhclab.read_profile(shared / "profiler" / name))


def test_the_real_matmuls(shared):
    linear = mhclab.read_profile(shared / "profiler" / "kernel_details_level1.csv").iloc[-1]
    assert linear[[*SHAPE, "dtype", "blocks"]].tolist() == [32, 4096, 9216, "row", "col", "float32", 16]
    tuned = mhclab.read_profile(shared / "profiler" / "mstuner_catlass_run1.csv").iloc[-1]
    assert tuned[[*SHAPE, "m1", "n1", "k1", "k0"]].tolist() == [256, 512, 1024, "col", "col", 256, 128, 512, 64]
    decode = mhclab.read_profile(shared / "profiler" / "tensorcast_MatMulV2.csv")
    assert decode.k.tolist() == [256, 1024, 4096, 8192, 16384, 512, 2048, 7168, 12288, 256]
    assert decode.n.tolist() == [256] * 5 + [512] * 4 + [1024]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (launch("8,32;32,16", "8,16"), [8, 16, 32, "row", "row"]),
        (launch("8,32;16,32;16", "8,16"), [8, 16, 32, "row", "col"]),
        (launch("32,8;32,16", "8,16"), [8, 16, 32, "col", "row"]),
        (launch("32,8;16,32", "8,16"), [8, 16, 32, "col", "col"]),
        (launch("8,16;16,16", "8,16"), [8, 16, 16, "row", None]),
        (launch("4,8,32;32,16", "4,8,16", "BatchMatMulV2"), [32, 16, 32, "row", "row"]),
        (launch("4,8,32;4,16,32", "4,8,16", "BatchMatMulV2"), [8, 16, 32, "row", "col"]),
        (launch("8,100;7,3,16,16", "8,40", formats="ND;FRACTAL_NZ"), [8, 40, 100, "row", "col"]),
        (launch("16,16;16,16", "16,16", "Add"), [None] * 5),
        (launch("8,32;31,16", "8,16"), [None] * 5),
        (launch("-1,32;32,16", "-1,16"), [None] * 5),
    ],
)
def test_the_output_shape_resolves_transposes(tmp_path, row, expected):
    found = mhclab.read_profile(write(tmp_path / "op_summary.csv", [HEADER, row])).iloc[0]
    assert [None if pd.isna(value) else value for value in found[SHAPE]] == expected


def test_a_profile_is_a_workload_weighted_by_count(tmp_path):
    small, large = [launch("8,32;32,16", "8,16", time=time) for time in (4, 5, 9)], launch("9,32;16,32", "9,16", time=7)
    path = write(tmp_path / "op_summary.csv", [HEADER, large, *small, launch("8;8", "8", "Add")])
    shapes = mhclab.read_shapes(path)
    assert shapes[["m", "layout_b", "count", "time_us"]].to_numpy().tolist() == [[8, "row", 3, 5.0], [9, "col", 1, 7.0]]


def test_a_profile_without_shapes_is_no_workload(tmp_path):
    with pytest.raises(ValueError, match="Level1"):
        mhclab.read_shapes(write(tmp_path / "op_summary.csv", [HEADER[:4], ["mm", "MatMulV2", 5, 24]]))


def test_a_file_cut_off_in_its_last_row_keeps_the_rest(tmp_path):
    path = write(tmp_path / "op_summary.csv", [HEADER, launch("8,32;32,16", "8,16"), ["cut", "MatMulV2", 12]])
    table = mhclab.read_profile(path)
    assert table.status.tolist() == ["ok", DAMAGED]
    assert table.time_us.isna().tolist() == [False, True]


def test_a_folder_counts_each_launch_once(tmp_path):
    def put(place, *names):
        write(tmp_path / place, [HEADER[:4], *([name, "Add", 1, 1] for name in names)])

    put("rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv", "a")
    put("rank0_ascend_pt/PROF_1/mindstudio_profiler_output/op_summary_20260101000000.csv", "copy")
    put("PROF_2/mindstudio_profiler_output/op_summary_slice_0_20260101000000.csv", "old export")
    put("PROF_2/mindstudio_profiler_output/op_summary_slice_0_20260102000000.csv", "b")
    put("PROF_2/mindstudio_profiler_output/op_summary_slice_1_20260102000000.csv", "c")
    put("PROF_2/mindstudio_profiler_output/op_statistic_20260102000000.csv", "totals")
    put("PROF_2/device_0/summary/op_summary_0_1.csv", "copy")
    put("OPPROF_3/kernel/0/OpBasicInfo_20260101000000123.csv", "d")
    assert sorted(mhclab.read_profile(tmp_path).name) == ["a", "b", "c", "d"]


def test_a_folder_of_raw_data_says_how_to_export_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="msprof --export=on"):
        mhclab.read_profile(tmp_path)


def test_a_plain_table_keeps_its_columns_and_its_exact_keys(tmp_path):
    rows = [
        ["Seq", "Strategy", "Tiling Key", "Time (ms)"],
        [64, "read_once", 10**18 + 1, 0.5],
        [128, "per_stream", "", ""],
    ]
    table = mhclab.read_profile(write(tmp_path / "mine.csv", rows))
    assert table.iloc[0][["seq", "strategy", "tiling_key", "time_us"]].tolist() == [64, "read_once", 10**18 + 1, 500]
    assert table.status.tolist() == ["ok", "the file gives no time"]


def test_a_plain_table_may_borrow_the_profilers_column_names(tmp_path):
    rows = [["seq", "strategy", "Block Dim", "Task Duration(us)"], [64, "read_once", 20, 5.5]]
    table = mhclab.read_profile(write(tmp_path / "mine.csv", rows))
    assert table.iloc[0][["seq", "strategy", "block_dim", "time_us"]].tolist() == [64, "read_once", 20, 5.5]


def test_imported_times_go_straight_into_a_fit(tmp_path):
    lines = {"per_stream": (5, 0.01), "read_once": (10, 0.005)}
    rows = [[seq, name, base + slope * seq] for seq in range(50, 3000, 100) for name, (base, slope) in lines.items()]
    table = mhclab.read_profile(write(tmp_path / "mine.csv", [["seq", "strategy", "time_us"], *rows]))
    found = mhclab.fit.threshold(table, x="seq", variant="strategy", below="per_stream", above="read_once")
    assert found.low <= 1000 <= found.high <= 1.1 * found.value
    assert found.evidence == "imported on mine.csv"


def test_a_profile_can_be_swept(tmp_path):
    path = write(tmp_path / "op_summary.csv", [HEADER, *[launch("8,16;16,16", "8,16")] * 2, launch("8;8", "8", "Add")])
    row = mhclab.sweep("matmul", path, device="sim").iloc[0]
    assert row[["m", "layout_b", "count", "time_us_given", "status"]].tolist() == [8, "row", 2, 5.5, "ok"]
    assert (mhclab.sweep("matmul", mhclab.read_profile(path), device="sim").status == "ok").tolist() == [
        True,
        True,
        False,
    ]


def test_simulated_times_are_still_called_so_after_a_file(tmp_path):
    table = mhclab.read_profile(write(tmp_path / "sweep.csv", [["seq", "time_us", "source"], [64, 5, "simulated"]]))
    assert table.iloc[0][["source", "caveat"]].tolist() == ["imported", "the file's times were simulated"]


def test_times_need_a_unit(tmp_path):
    with pytest.raises(ValueError, match="no column of times with a unit"):
        mhclab.read_profile(write(tmp_path / "mine.csv", [["m", "time"], [1, 2]]))
