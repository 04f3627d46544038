"""Constants that A2's tiling source reads on the way to the 950's tiling."""

import shutil

import pytest

import mhclab
from mhclab.custom.projects.passing_on import names_read_first

from .conftest import CHECKOUT
from .test_architectures import patched

THEIRS = "int TileFor950(Context* c) { return 0; }\nint Regbase::Run() { return 0; }\nstatic int Size() { return 1; }"


@pytest.mark.parametrize(
    ("code", "is_read"),
    [
        ("int Tile(C* c) { if (is950) return TileFor950(c); return LIMIT; }", False),
        ("int Tile(C* c) { if (is950) return TileFor950(c, n / LIMIT); return 0; }", True),
        ("int Tile(C* c) { int n = LIMIT; if (is950) { Regbase t(n); return t.Run(); } }", True),
        ("int Cores() { return LIMIT; }\nint Tile(C* c) { Cores(); return TileFor950(c); }", True),
        ("int Cores() { return LIMIT; }\nint Tile(C* c) { if (a) return TileFor950(c); Cores(); }", False),
        ("constexpr int TWICE = 2 * LIMIT;\nint Tile(C* c) { return TileFor950(c, TWICE); }", True),
        ("#define TWICE (2 * LIMIT)\nint Tile(C* c) { return TileFor950(c, TWICE); }", True),
        ("int Prepare(gert::TilingParseContext* c) { info->ub -= LIMIT; }", True),
        ("int Tile(C* c) { return LIMIT * c->Size() * shape.Size(); /* TileFor950(c) */ }", False),
    ],
)
def test_what_is_read_first(code, is_read):
    assert ("LIMIT" in names_read_first(f"constexpr int LIMIT = 4;\n{code}", [THEIRS])) == is_read


def test_a_patch_for_a2_spares_the_950(tmp_path):
    folder = shutil.copytree(CHECKOUT / "math" / "add_offset", tmp_path / "before" / "add_offset")
    entry = folder / "op_host" / "add_offset.cpp"
    passed_on = "return TileFor950(context) | context->SetBlockDim(MOST_BLOCKS);"
    entry.write_text(entry.read_text().replace("return TileFor950(context);", passed_on))
    after = patched(mhclab.load_operator(folder, root=folder), {"MOST_BLOCKS": 5}, tmp_path / "add_offset")
    assert [after.rule(x="37", chip=chip).blocks for chip in ("910B2", "950PR")] == [5, 2]
