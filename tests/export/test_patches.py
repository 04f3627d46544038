import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mhclab
from mhclab import export, heuristics
from mhclab.export import checkouts, setting
from mhclab.operators.matmul.cost_constants import NAMES

OUTSIDE_THE_HEADERS = {"deepest_k1", "shallowest_k1", "fallback_k1"}
MHC_POST = {
    "read_once_bytes": 65536 * 3,
    "read_once_batch": 1,
    "read_once_blocks": 48,
    "read_once_large_batch": 12,
    "per_stream_blocks": 40,
    "ub_bytes": 128 * 1024,
    "bfloat16_charge": 3,
}


def locate(checkout):
    copies = checkouts.find(checkout, [heuristics.mhc_post.constants, heuristics.matmul.constants], {})
    sources = [(copy.constants, {name: file.read() for name, file in copy.files.items()}) for copy in copies]
    return {constants.rule: setting.located(constants, files).places for constants, files in sources}


def every_matmul_constant_changed():
    """Each moves by its own amount, so that two constants in each other's sites would show."""
    rng = np.random.default_rng(3)

    def moved(value, multiple):
        if isinstance(value, float):
            return value * rng.uniform(0.8, 1.25)
        return value + multiple * int(rng.integers(1, max(3, value // multiple // 3)))

    changes = {}
    for c in heuristics.matmul.constants:
        changes[c.name] = (
            [moved(part, 1) for part in c.value] if isinstance(c.value, tuple) else moved(c.value, c.multiple)
        )
    changes |= {"tile_short": 112, "tile_long": 224, "tile_depth": 192, "curve_flat_cols": 380, "l2_bytes": "96MiB"}
    changes |= {"stride_alignments": (512, 96, 32, 8), "width_alignments": (128, 48), "conflict_inner": 4096}
    changes |= {"width_curve": [0.2, 0.3, -2e-3, 7.1e-6, -6.6e-9, -1.2e-11, 1 / 3 * 6e-14], "stride_limit": 50_000}
    changes |= {"cost_margin": 0.04, "cost_merge_ns": 37.5, "cost_exceptions": (1, 4096, 4096, 16, 128, 2048)}
    return heuristics.matmul.constants.replace(**{n: v for n, v in changes.items() if n not in OUTSIDE_THE_HEADERS})


def everything():
    return {"matmul": every_matmul_constant_changed(), "mhc_post": MHC_POST}


def file_in(checkout, name):
    return next(checkout.rglob(name))


def edit(checkout, name, old, new):
    file = file_in(checkout, name)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def clang_format(style):
    def reformat(checkout):
        program = Path(sys.executable).with_name("clang-format")
        if not program.exists():
            pytest.skip("needs clang-format, from the lint extra")
        subprocess.run(
            [program, "-i", f"--style={style}", *checkout.rglob("*.h"), *checkout.rglob("*.cpp")], check=True
        )

    return reformat


def saved_on_windows(checkout):
    for file in checkout.glob("*/*"):
        file.write_bytes(
            b"\xef\xbb\xbf// \xd6\xd0\xce\xc4 192 * 1024 * 1024\r\n" + file.read_bytes().replace(b"\n", b"\r\n")
        )


def test_the_patched_headers_equal_the_rule_on_a_million_shapes(checkout, apply, oracle_module):
    constants = every_matmul_constant_changed()
    assert {c.name for c in constants if not c.changed} == OUTSIDE_THE_HEADERS
    patch = apply(constants, checkout)
    assert (len(patch.patched), patch.by_hand) == (len(constants.changes), {})

    shapes = oracle_module.random_shapes(1_000_000, seed=4)
    theirs = oracle_module.Oracle(checkout / "src dir").decide(shapes)
    ours = heuristics.matmul.table(shapes, constants=constants)
    assert ours[oracle_module.FIELDS].equals(theirs)
    assert ours.kernel.nunique() == 7


def test_a_half_size_chips_constants_make_upstream_fit(checkout, apply, oracle_module):
    chip = mhclab.chip().replace(ub_bytes="96KiB", l1_bytes="256KiB", l0c_bytes="64KiB")
    constants = heuristics.matmul.constants.for_chip(chip)
    apply(constants, checkout)
    shapes = oracle_module.random_shapes(100_000, seed=5)
    theirs = oracle_module.Oracle(checkout / "src dir").decide(shapes, 24, 98048, 261888, 65536)
    assert heuristics.matmul.table(shapes, chip, constants)[oracle_module.FIELDS].equals(theirs)
    assert (4 * (theirs.m1 + theirs.n1) * theirs.k1 <= 261888).all()


@pytest.mark.parametrize(
    "save",
    [
        clang_format("LLVM"),
        clang_format("GNU"),
        clang_format("{ColumnLimit: 30, SpacesInParentheses: true}"),
        saved_on_windows,
    ],
    ids=["llvm", "gnu", "narrow", "windows"],
)
def test_reformatting_changes_nothing_but_the_layout(shared, checkout, apply, save):
    def sites(folder):
        found = ((p.constant, p.entry, p.value) for places in locate(folder).values() for p in places)
        return list(dict.fromkeys(found))

    save(checkout)
    assert sites(checkout) == sites(shared / "upstream")
    assert export.patch(None, checkout).text == ""
    apply(everything(), checkout)
    wanted = {name: value for c in export.mended(everything()).values() for name, value in c.to_dict().items()}
    assert all(
        value == (wanted[name] if entry is None else wanted[name][entry]) for name, entry, value in sites(checkout)
    )
    if save is saved_on_windows:
        assert all(file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n") for file in checkout.glob("*/*"))


def test_the_sites_hold_upstreams_values(shared):
    for rule, places in locate(shared / "upstream").items():
        constants = heuristics.RULES[rule].constants
        assert {c.name for c in constants} - {place.constant for place in places} <= OUTSIDE_THE_HEADERS | set(NAMES)
        for place in places:
            value = getattr(constants, place.constant)
            assert place.value == (value if place.entry is None else value[place.entry])


def test_one_change_touches_only_its_own_lines(checkout):
    before = {file: file.read_bytes() for file in checkout.glob("*/*")}
    patch = export.patch({"matmul": {"l2_bytes": "96MiB"}}, checkout, export.Evidence("simulated", "sim:Ascend910B4"))
    added = [line for line in patch.text.splitlines() if line.startswith("+ ")]
    assert len(added) == 4
    assert all("96 * 1024 * 1024" in line for line in added)
    assert "simulated" in patch.text
    assert "mhclab's kernels" in patch.text
    assert before == {file: file.read_bytes() for file in checkout.glob("*/*")}


def test_a_patched_checkout_can_be_patched_again(checkout, apply):
    apply(everything(), checkout)
    assert export.patch(everything(), checkout).text == ""
    apply({"mhc_post": {"read_once_blocks": 40}}, checkout)
    values = {place.constant: place.value for place in locate(checkout)["mhc_post"]}
    assert values == export.mended({"mhc_post": MHC_POST | {"read_once_blocks": 40}})["mhc_post"].to_dict()


@pytest.mark.parametrize(
    ("changes", "guarded"),
    [
        ({"read_once_bytes": "1MiB"}, True),
        ({"read_once_bytes": "8MiB", "read_once_batch": 15}, True),
        ({"read_once_batch": 2, "read_once_streams": 12}, True),
        ({"read_once_bytes": "8MiB", "read_once_blocks": 48}, False),
    ],
)
def test_a_longer_reach_for_read_once_brings_the_fix_for_many_streams(checkout, changes, guarded):
    assert ("num_streams <= 8" in export.patch({"mhc_post": changes}, checkout).text) == guarded
    nine_streams = heuristics.mhc_post(64, 64, 4096, 9, constants=export.mended({"mhc_post": changes}))
    assert (nine_streams.strategy == "per_stream") == guarded


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("select_kernel_b16.h", "192 * 1024 * 1024", "kCacheBytes", "l2_bytes: 2 sites .* not 3"),
        ("select_kernel_b16.h", "192 * 1024 * 1024", "192 << 20", "l2_bytes: 2 sites .* not 3"),
        ("select_kernel_b16.h", "192 * 1024 * 1024", "64 * 1024 * 1024", "l2_bytes: its sites disagree"),
        ("select_kernel_b16.h", "#endif", "long cache = 201326592;\n#endif", "l2_bytes: one more site than the 4"),
        ("mhc_post_kernel.cpp", "UseReadOnce(int64_t", "ShouldReadOnce(int64_t", "read_once_batch: 0 sites"),
    ],
)
def test_another_number_of_sites_is_an_error_that_names_the_constant(checkout, file, old, new, message):
    edit(checkout, file, old, new)
    with pytest.raises(ValueError, match=message):
        export.patch({"matmul": {"l2_bytes": "96MiB"}}, checkout)


def test_half_a_change_is_never_patched(checkout):
    patch = export.patch(
        {"dequant_bias": {"panel_columns": 4096}, "matmul": {"deepest_k1": 512, "head_us": 2}}, checkout
    )
    assert patch.text == ""
    assert set(patch.by_hand) == {"dequant_bias.panel_columns", "matmul.deepest_k1", "matmul.head_us"}
    assert "dequant_bias_multi.h with it, so that the panel kernel loops" in patch.by_hand["dequant_bias.panel_columns"]
    assert "utils.h is not in the checkout" in patch.by_hand["matmul.head_us"]

    file_in(checkout, "do_tiling_b16.h").unlink()
    with pytest.raises(ValueError, match=r"lacks do_tiling_b16.h"):
        export.check(checkout)


def test_a_checkout_of_one_operator(checkout):
    for header in list(checkout.rglob("*.h")):
        header.unlink()
    patch = export.patch({"mhc_post": {"read_once_blocks": 48}, "bandwidth": {"cap_gbps": 70}}, checkout)
    assert (patch.patched, list(patch.by_hand)) == (["mhc_post.read_once_blocks"], ["bandwidth.cap_gbps"])


def test_checkouts_that_cannot_be_patched(tmp_path):
    with pytest.raises(ValueError, match="has none of the files"):
        export.check(tmp_path)
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mhc_post_kernel.cpp").touch()
    with pytest.raises(ValueError, match=r"has both new/mhc_post_kernel.cpp and old/"):
        export.check(tmp_path)
    with pytest.raises(OSError, match="not a folder"):
        export.check(tmp_path / "absent")
