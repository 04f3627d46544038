import subprocess
import tomllib

import pytest

from mhclab import export, heuristics

CURVE = tuple(a / 3 for a in heuristics.bandwidth.constants.width_curve)
CHANGES = {"mhc_post": {"read_once_batch": 1}, "bandwidth": {"width_curve": CURVE}, "matmul": {"l2_bytes": 2**33}}
HOSTILE = export.Evidence("simulated", 'sim:*/ "x" \\', "a\n#error boom\n--- a/file\n[matmul]", "??/")


def test_constants_read_back_exactly(tmp_path):
    export.write(tmp_path, CHANGES, HOSTILE)
    path = tmp_path / "constants.toml"
    assert heuristics.all_constants(path) == export.mended(CHANGES)
    assert heuristics.matmul(64, 64, 64, constants=path).constants.changes == {"width_curve": CURVE, "l2_bytes": 2**33}
    assert tomllib.loads(path.read_text())["evidence"]["chip"] == HOSTILE.chip


def test_a_file_cut_short_anywhere_is_refused_or_whole(tmp_path):
    text = export.toml(CHANGES)
    for length in [*range(0, len(text), 97), *range(len(text) - 120, len(text))]:
        path = tmp_path / f"{length}.toml"
        path.write_text(text[:length])
        try:
            assert heuristics.all_constants(path) == export.mended(CHANGES)
        except ValueError as error:
            assert path.name in str(error)


def test_the_header_compiles_and_keeps_every_digit(tmp_path):
    export.write(tmp_path, CHANGES, HOSTILE)
    checks = [f"mhclab::bandwidth::width_curve[{i}] == {a.hex()}" for i, a in enumerate(CURVE)]
    checks += ["mhclab::matmul::l2_bytes == 1LL << 33", "mhclab::mhc_post::read_once_streams == 8"]
    program = '#include "constants.h"\n' + "".join(f"static_assert({check});\n" for check in checks)
    compiler = ["c++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", f"-I{tmp_path}", "-xc++", "-"]
    subprocess.run(compiler, input=program, text=True, check=True)
    first_line = (tmp_path / "constants.h").read_text().splitlines()[0]
    assert "simulated" in first_line
    assert "mhclab's kernels" in first_line


def test_names_stay_text_in_a_patch(checkout):
    patch = export.patch(CHANGES, checkout, HOSTILE)
    assert all(line.startswith("# ") for line in patch.text.split("\n\n")[0].splitlines())
    subprocess.run(["git", "apply", "--check"], input=patch.text, text=True, cwd=checkout, check=True)


def test_nothing_is_replaced_and_nothing_is_half_written(tmp_path):
    with pytest.raises(ValueError, match="has none of the files"):
        export.write(tmp_path / "out", CHANGES, checkout=tmp_path)
    assert not (tmp_path / "out").exists()
    (tmp_path / "constants.h").write_text("mine")
    with pytest.raises(FileExistsError):
        export.write(tmp_path, CHANGES)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("constants.h", "mine")]
