import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mhclab
from mhclab import cxx
from mhclab.devices import builds

PATH = Path("/k.cpp")
SOURCE = """\ufeff// 常量 constexpr int IN_COMMENT = 1;
#define UB (48 * 1024)  // bytes
#define SUM 1 + 2
#define MASK 0xFFul
#define TWICE(x) (2 * (x))
#define NAME "text"
namespace outer::inner {
constexpr uint32_t TILE = UB / sizeof(half), DEPTH{2};
static const float EPSILON = 1e-5f;
enum class Mode : uint8_t { FIRST, SECOND = 1 << 3, THIRD };
template <class T, const int N = 4, bool B = (1 < 2)>
class Kernel : public Base<T, 3> {
public:
    static constexpr int ROWS = 256 / sizeof(T);
    static constexpr bool FAST = TILE > 100 && !0;
    constexpr int Size(int x);
    __aicore__ void Run(const int given = 5) const {
        const int TILE = SUM * 3;
        const int64_t later = given * 2, fixed = inner::TILE + TILE;
        if constexpr (B) { int const deep = static_cast<int>(Mode::THIRD); }
    }
};
}
"""


def listed(text):
    return cxx.Constants({PATH: text})


def test_each_form_is_listed_with_its_value_and_place():
    found = listed(SOURCE)
    assert dict(found) == {
        "UB": 49152,
        "SUM": 3,
        "MASK": 255,
        "outer::inner::TILE": 24576,
        "outer::inner::Kernel::Run::TILE": 7,
        "DEPTH": 2,
        "EPSILON": 1e-5,
        "FIRST": 0,
        "SECOND": 8,
        "THIRD": 9,
        "ROWS": "256/sizeof(T)",
        "FAST": True,
        "fixed": 24583,
        "deep": 9,
    }
    (place,) = found.where("inner::TILE")
    assert (place.line, SOURCE[place.start : place.end]) == (8, "UB / sizeof(half)")


def test_setting_keeps_every_other_byte(tmp_path):
    before = SOURCE.replace("\n", "\r\n").encode().replace("常量".encode(), "常量".encode("gbk"))
    (path := tmp_path / "k.cpp").write_bytes(before)
    values = {"UB": "64 * 1024", "MASK": 7, "Run::TILE": -1, "EPSILON": 2, "THIRD": np.int64(20), "FAST": False}
    after = cxx.Constants([path]).rewritten(values)[path].encode(errors="surrogateescape")
    for old, new in [
        ("(48 * 1024)", "(64 * 1024)"),
        ("0xFFul", "7UL"),
        ("SUM * 3", "-1"),
        ("1e-5f", "2.0f"),
        ("THIRD }", "THIRD = 20 }"),
        ("TILE > 100 && !0", "false"),
    ]:
        before = before.replace(old.encode(), new.encode())
    assert after == before


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"DEPHT": 1}, "no constant 'DEPHT': did you mean 'DEPTH'"),
        ({"TILE": 1}, r"several constants are called TILE: choose from 'outer::inner::TILE' \(24576\)"),
        ({"SECOND": 256}, "uint8_t, which cannot hold 256"),
        ({"DEPTH": -1}, "uint32_t, which cannot hold -1"),
        ({"DEPTH": 1.5}, "whole number"),
        ({"EPSILON": float("nan")}, "finite"),
        ({"DEPTH": "1; int x"}, "constant expression"),
        ({"DEPTH": "1 //"}, "constant expression"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        listed(SOURCE).edits(values)


def expression(rng, depth):
    if not depth:
        return rng.choice(["1", "7", "48", "1024", "3u", "5L", "9UL", "0x80000000", "017", "true", "sizeof(short)"])
    left, right = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    marks = ["+", "-", "*", "&", "|", "^", "<", ">=", "==", "&&", "||"]
    return rng.choice(
        [f"{left} {rng.choice(marks)} {right}"] * 4
        + [f"(({left}) {rng.choice(['/', '%', '>>'])} 3)", f"-({left})", f"~({left})", f"(uint8_t)({left})"]
        + [f"({left} ? {right} : 2u)", f"static_cast<int16_t>({left})"]
    )


def test_expressions_have_the_compilers_values(tmp_path):
    rng = random.Random(2)
    texts = [expression(rng, 4) for _ in range(400)]
    lines = [f'printf("%lld ", (long long)({text}));' for text in texts]
    (tmp_path / "e.cpp").write_text(
        "\n".join(["#include <stdint.h>", "#include <stdio.h>", "int main() {", *lines, "}"])
    )
    subprocess.run([*builds.host_compiler(), "-w", "-fwrapv", "e.cpp", "-o", "e"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "e"], capture_output=True, check=True).stdout.split()
    assert [cxx.evaluate(text).value % 2**64 for text in texts] == [int(each) % 2**64 for each in printed]


def test_damaged_files_are_read_and_their_constants_can_be_set():
    rng, tokens = random.Random(3), SOURCE.split(" ")
    for _ in range(150):
        damaged = list(tokens)
        for _ in range(rng.randrange(1, 12)):
            damaged[rng.randrange(len(damaged))] = rng.choice([*tokens, *"(){}<>,;=", ""])
        text = " ".join(damaged)[: rng.choice([None, rng.randrange(len(SOURCE))])]
        found = listed(text)
        assert all(text[each.start : each.end] == each.text for each in found.definitions)
        if found.get("MASK") == 255:
            assert listed(found.rewritten({"MASK": 3})[PATH])["MASK"] == 3


def test_a_kernel_is_built_under_other_constants_in_a_copy(tmp_path):
    files = {
        "common/sizes.h": "#pragma once\n#define WIDE 0\nconstexpr int TILE = 4 *\n 2;\n",
        "op/wide.h": '#include "../common/sizes.h"\nconstexpr int EXTRA = 100 + TILE;\n',
        "op/k.cpp": """#include "kernel_operator.h"
#include "../common/sizes.h"
#if WIDE
#include "wide.h"
#else
constexpr int EXTRA = 1;
#endif
__global__ __aicore__ void store(__gm__ int32_t* out) { out[0] = TILE, out[1] = EXTRA; static_assert(TILE < 99); }
""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def stored(kernels):
        kernels.store[1](out := np.zeros(2, np.int32))
        assert out.tolist() == [kernels.constants["TILE"], kernels.constants["EXTRA"]]
        return out.tolist()

    mine = mhclab.compile_kernel(tmp_path / "op/k.cpp", constants={"TILE": 16})
    assert stored(mine) == [16, 1]
    assert stored(mine.with_constants(WIDE=1)) == [16, 116]
    assert mine.with_constants(WIDE=1) is mine.with_constants({"WIDE": 1})
    assert mine.constants_as_written["TILE"] == 8
    assert mine.constants.where("TILE")[0].path == tmp_path / "common/sizes.h"
    assert all((tmp_path / name).read_text() == text for name, text in files.items())
    with pytest.raises(ValueError, match="did you mean 'TILE'"):
        mine.with_constants(TILES=1)
    with pytest.raises(ValueError, match=f"{tmp_path}/op/k.cpp:8: static"):
        mine.with_constants(TILE=100)


def test_a_constexpr_function_lends_no_type_to_the_declarators_after_it():
    text = "constexpr bool Odd(int n) { return n % 2; }\nconstexpr int ROWS = 4, COLUMNS = 256;"
    assert dict(cxx.Constants({Path("k.h"): text})) == {"ROWS": 4, "COLUMNS": 256}
