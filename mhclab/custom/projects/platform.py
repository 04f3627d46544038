"""A chip, in the sections and keys of the vendor's platform files, which is how host code asks about it."""

from mhclab.chips import Chip
from mhclab.custom.projects.targets import A2, ASCEND_950, target_of

_SHORT_NAMES = {1001: "Ascend910", 2002: "Ascend310P", 3002: "Ascend310B", 3510: "Ascend950"}
_STORED_TYPES = "u8,s8,f16,u16,s16,f32,s32,u32"
# Facts that a chip profile does not hold. They are those of Ascend910B2.ini (hicann/runtime 681ef761).
_OF_EVERY_A2 = {
    "SoCInfo": {"memory_size": 64 * 2**30, "ai_cpu_cnt": 6, "support_inf_nan": 1},
    "AICoreSpec": {"bt_size": 1024, "fb0_size": 2048, "ubblock_size": 32, "vec_calc_size": 128},
    "AICoreMemoryRates": {"ddr_rate": 32, "l2_rate": 110},
    "AICoreintrinsicDtypeMap": {
        "Intrinsic_mmad": "s32s8s8,f16f16f16,f32f16f16,u8,s8,f162f16,f162f32,h322f32,f32f32f32,f322f32",
        "Intrinsic_fix_pipe_l0c2l1": "f32,s32,f16",
        "Intrinsic_fix_pipe_l0c2out": "f32,s32,f16",
        "Intrinsic_data_move_l12bt": _STORED_TYPES,
        "Intrinsic_data_move_out2l1_nd2nz": f"{_STORED_TYPES},bf16",
        "Intrinsic_data_move_pad": "uint8,int8,uint16,int16,float16,int32,float32,uint32,bfloat16",
    },
}
# Likewise, of Ascend950PR_9579.ini.
_OF_EVERY_950 = {
    "SoCInfo": {"memory_size": 128 * 2**30, "ai_cpu_cnt": 7, "support_inf_nan": 1},
    "AICoreSpec": {
        "bt_size": 4096,
        "fb0_size": 4096,
        "ubblock_size": 32,
        "vec_calc_size": 128,
        "vector_reg_width": 256,
        "predicate_reg_width": 32,
    },
    "AICoreMemoryRates": {"ddr_rate": 31, "l2_rate": 100},
    "AICoreintrinsicDtypeMap": {
        "Intrinsic_mmad": "s8,f162f32,bf162f32,f322f32,h322f32,s32s8s8,f16f16f16,f32f16f16,e4m3e4m3,e5m2e5m2",
        "Intrinsic_fix_pipe_l0c2l1": "f32,s32,f16",
        "Intrinsic_fix_pipe_l0c2out": "f32,s32,f16",
        "Intrinsic_fix_pipe_l0c2ub": "f32,s32,f16",
        "Intrinsic_fix_pipe_pre_conv_cast": "f322f16,f322bf16",
        "Intrinsic_data_move_l12bt": f"{_STORED_TYPES},bf16",
        "Intrinsic_data_move_l12ub": _STORED_TYPES,
        "Intrinsic_data_move_ub2l1": f"{_STORED_TYPES},bf16",
        "Intrinsic_data_move_out2l1_nd2nz": f"hif8,f8,{_STORED_TYPES},bf16",
        "Intrinsic_data_move_out2l1_dn2nz": f"hif8,f8,{_STORED_TYPES},bf16",
        "Intrinsic_data_move_pad": "uint8,int8,uint16,int16,float16,int32,float32,uint32,bfloat16",
    },
}


def platform_facts(chip: Chip) -> list[str]:
    """SECTION KEY VALUE, for each fact."""
    short_name = "Ascend910_93" if chip.name.startswith("Ascend910_93") else _SHORT_NAMES.get(chip.arch, "Ascend910B")
    own = {
        "version": {
            "SoC_version": chip.name,
            "Short_SoC_version": short_name,
            "NpuArch": chip.arch or A2.architecture.number,
        },
        "SoCInfo": {
            "ai_core_cnt": chip.cube_cores,
            "cube_core_cnt": chip.cube_cores,
            "vector_core_cnt": chip.vector_cores,
            "l2_size": chip.l2_bytes,
            "core_type_list": "CubeCore,VectorCore" if chip.separate_vector_cores else "AICore",
            "cube_vector_combine": "split" if chip.separate_vector_cores else "fuse",
            "support_bf16": int(chip.bfloat16),
        },
        "AICoreSpec": {
            "cube_freq": chip.clock_mhz,
            "ub_size": chip.ub_bytes,
            "l1_size": chip.l1_bytes,
            "l0_a_size": chip.l0a_bytes,
            "l0_b_size": chip.l0b_bytes,
            "l0_c_size": chip.l0c_bytes,
        },
        "mhclab": {"reserved_bytes": chip.reserved_bytes},
    }
    usual = _OF_EVERY_950 if target_of(chip) == ASCEND_950 else _OF_EVERY_A2
    sections = [*usual.items(), *own.items()]
    return [word for section, facts in sections for key, value in facts.items() for word in (section, key, str(value))]  # type: ignore[attr-defined]
