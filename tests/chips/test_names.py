"""What a chip is called: common names, and edited chips that must not pass for real ones."""

import dataclasses
import re

import pytest

import mhclab
from mhclab import chips, paths
from mhclab.devices import Sim

REAL = mhclab.chip("910B2")
INI = f"""[version]
SoC_version={REAL.name}
Short_SoC_version=Ascend910B
NpuArch={REAL.arch}
[SoCInfo]
ai_core_cnt={REAL.cube_cores}
vector_core_cnt={REAL.vector_cores}
l2_size={REAL.l2_bytes}
support_bf16=1
[AICoreSpec]
cube_freq={REAL.clock_mhz}
l0_a_size={REAL.l0a_bytes}
l0_b_size={REAL.l0b_bytes}
l0_c_size={REAL.l0c_bytes}
l1_size={REAL.l1_bytes}
ub_size={REAL.ub_bytes}
"""


def read(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return mhclab.chip(path)


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("A3", name)
        for name in ("910C", "a3", "昇腾910C", "Atlas 800T A3", "910_9399", "910_93", "9382", "CloudMatrix384")
    ]
    + [("A2", name) for name in ("A2", "910B", "910B5", "Atlas 800I A2", "b3")]
    + [("950", "950DT")],
)
def test_a_common_name_leads_only_to_its_own_family(family, name):
    with pytest.raises(ValueError) as error:
        mhclab.chip(name)
    offered = set(re.findall(r"Ascend[\w-]+", str(error.value))) & set(chips.names())
    assert {mhclab.chip(part).family for part in offered} == {family}


@pytest.mark.parametrize("name", ["310P3", "910A", "910ProB", "A100"])
def test_a_chip_of_no_built_in_family_gets_no_suggestion(name):
    with pytest.raises(ValueError, match=r"choose from.*CANN \.ini"):
        mhclab.chip(name)


@pytest.mark.parametrize("name", ["950", "950PR", "A5", "Ascend910_95", "Atlas 350"])
def test_a_950_without_a_number_is_the_part_with_28_cores(name):
    assert mhclab.chip(name).name == "Ascend950PR_9579"


@pytest.mark.parametrize(
    ("name", "cube_cores", "clock_mhz", "l2_mib", "hbm_gbps"),
    [
        ("950PR_957b", 28, 1650, 112, 1400),
        ("950pr 9589", 32, 1650, 128, 1600),
        ("950PR_9599", 36, 1800, 128, 1600),
        ("950DT_9582", 32, 1650, 128, 4100),
    ],
)
def test_the_950_parts_differ_as_the_vendors_files_say(name, cube_cores, clock_mhz, l2_mib, hbm_gbps):
    chip = mhclab.chip(name)
    assert (chip.arch, chip.ub_bytes, chip.cube_cores, chip.vector_cores) == (3510, 253952, cube_cores, 2 * cube_cores)
    assert (chip.clock_mhz, chip.l2_bytes >> 20, chip.hbm_gbps) == (clock_mhz, l2_mib, hbm_gbps)


def test_an_edited_chip_is_renamed_and_gets_a_caveat_however_it_was_made(tmp_path):
    saved = REAL.save(tmp_path / "saved.toml").read_text()
    edited = [
        read(tmp_path / "a.ini", INI.replace("cnt=48", "cnt=40")),
        read(tmp_path / "a.toml", saved.replace("vector_cores = 48", "vector_cores = 40")),
        read(tmp_path / "Ascend910B2.toml", 'base = "910B2"\nvector_cores = 40'),
        read(tmp_path / "b.toml", 'base = "910B2"\nname = "ascend 910b2"\nvector_cores = 40'),
        REAL.replace(name=REAL.name, vector_cores=40),
        dataclasses.replace(REAL, vector_cores=40),
        chips.Chip(name=REAL.name, **REAL.facts | {"vector_cores": 40}),
    ]
    assert not Sim(REAL).caveat
    for chip in edited:
        assert (chip.name, chip.vector_cores) == ("Ascend910B2-modified", 40)
        assert "never calibrated" in Sim(chip).caveat
        assert "hicann" not in chip.source_of("vector_cores")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_an_unedited_file_is_the_real_chip_in_any_encoding(tmp_path, encoding):
    assert read(tmp_path / "a.ini", "# 实验室的芯片\n" + INI, encoding) == REAL
    assert read(tmp_path / "a.toml", 'base = "910B2"\nname = "下一代"', encoding).name == "下一代"


def test_a_flag_in_an_ini_file_is_read_in_any_spelling_or_refused(tmp_path):
    def flag(text):
        return read(tmp_path / "a.ini", INI.replace("bf16=1", f"bf16={text}")).bfloat16

    assert [flag(text) for text in ("true", "True", "yes", "false", "0")] == [True, True, True, False, False]
    with pytest.raises(ValueError, match="support_bf16 must be true or false"):
        flag("maybe")


def test_the_cache_may_be_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MHCLAB_CACHE", "~/x")
    assert paths.cache("kernels") == tmp_path / "x" / "kernels"
