import json

import pytest
from click.testing import CliRunner

from mhclab.cli import main
from mhclab.heuristics import matmul

MHC_POST = "mhc_post batch=1 seq=4096 dim=7168 streams=4"


def explain(words):
    return CliRunner().invoke(main, ["explain", *words.split()])


def test_json_holds_the_fields_exactly():
    printed = json.loads(explain("matmul M=1025 n=576 k=6144 layout_b=col --chip 910b3 --json").output)
    decision = matmul(m=1025, n=576, k=6144, layout_b="col", chip="910B3")
    assert {field: printed[field] for field in matmul.fields} == decision.fields


def test_json_is_strict_where_upstreams_ratio_is_not_a_number():
    output = explain("matmul m=131072 n=65536 k=65536 layout_b=col --json").output
    json.loads(output, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (MHC_POST, "nearby: read_once at batch = 16"),
        (f"{MHC_POST} --set read_once_batch=1 --set read_once_bytes=1MiB", "read_once, tile 12288, 20 blocks"),
        (f"{MHC_POST} --force blocks=3", "the rule's own choice is 4"),
        (f"{MHC_POST} --source", "▶     return PER_STREAM"),
        ("dequant-bias m=200 n=8193 bias_dtype=none activate_scale=true", "whole_row at n = 8192"),
        ("matmul.first_tile m=1000 n=256 k=65536", "reset from 48 × 256 × 256"),
        ("sparse_block_estimate batch=2 heads=1 seq_q=1024 lengths_q=128,1024 --full", "cores=10"),
        ("bandwidth rows=64 cols=256 stride=1e3", "25 GB/s"),
    ],
)
def test_options(words, shown):
    assert shown in explain(words).output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("matmull m=1", "did you mean 'matmul'"),
        ("matmul m=1 n=1", "needs k"),
        ("matmul m=1 n=1 k", "expected NAME=VALUE"),
        ("matmul m=1 n=1 k=1.5", "k must be a whole number"),
        ("matmul m=1 m=2", "given twice"),
        ("matmul m=1 n=1 k=1 chip=910b4", "write --chip 910b4"),
        ("matmul m=1 n=1 k=1 --chip 910", "could be any of"),
        ("matmul m=1 n=1 k=1 --constants absent.toml", "absent.toml"),
    ],
)
def test_mistakes_get_a_message(words, message):
    result = explain(words)
    assert result.exit_code == 1
    assert message in result.output
