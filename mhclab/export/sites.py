"""Where upstream's sources keep each constant. sources.py explains the contexts.

A Site lists, in the order of the source, what each number in its context stands for: a constant, one entry of a
constant (`name[2]`), a part of one (`name/2`), or something that is no constant of ours (`-`).
"""

from typing import NamedTuple


class Site(NamedTuple):
    function: str  # empty for the whole file
    context: str
    roles: list[str]


class Addition(NamedTuple):
    """Code for a constant that upstream lacks. It follows each match of a context, unless the constant is 0."""

    function: str
    context: str
    times: int
    constant: str
    code: str  # with # for the value
    as_context: str = ""  # finds the code again, if spaces do not part all its tokens


def _in(function: str, *sites: tuple[str, str]) -> list[Site | Addition]:
    return [Site(function, context, roles.split()) for context, roles in sites]


def _each(name: str, count: int) -> str:
    return "".join(f"{name}[{position}] " for position in range(count))


_WIDE, _TALL, _FLAT = "tile_short tile_long ", "tile_long tile_short ", "flat_short flat_long "
_SIDES, _DEPTH = "m1|n1|m1t|n1t = #", ("k1|k1t = #", "tile_depth")
_FLOOR, _RATIO = ", # , platformInfo", "ratio <|> #"
_ALONG_INNER = (
    _DEPTH,
    (_FLOOR, "one_side_floor " * 2),
    ("CeilDiv ( m|n , #", _FLAT),
    ("k <= #", "flat_k"),
    ("k >= #", "stride_limit"),
)
_ROW_CURVES = ("aligned_row_curve", "partly_aligned_row_curve", "unaligned_row_curve")

_TILING = [
    *_in(
        "~Layout00",
        *_ALONG_INNER,
        (_SIDES, _WIDE + _FLAT + "tile_short " + _WIDE),
        ("n >= #", "tile_long stride_limit"),
    ),
    *_in(
        "~Layout01",
        _DEPTH,
        (_SIDES, (_WIDE + _TALL) * 2),
        (_FLOOR, "two_side_floor " * 8),
        (_RATIO, "output_bound_ratio " * 2),
        ("n <|>= #", "tile_long " * 2),
        ("k >= #", "stride_limit"),
    ),
    *_in(
        "~Layout10",
        ("k1 = #", "tile_depth " * 2),
        (_SIDES, (_WIDE + _TALL) * 2),
        (_RATIO, "output_bound_ratio " * 2),
        ("n <|>= #", "tile_long stride_limit tile_long"),
        ("m >= #", "stride_limit"),
        ("coreNum / #", "halve_both_cores halve_one_cores"),
    ),
    *_in(
        "~Layout11",
        *_ALONG_INNER,
        (_SIDES, _TALL + _FLAT + "tile_short " + _TALL + _WIDE),
        (_RATIO, "output_bound_ratio"),
        ("m >= #", "tile_long stride_limit"),
        ("n >= #", "tile_long"),
    ),
]

_SELECTION = [
    *_in(
        "GetBandwidth",
        *((f"a{degree} = #", f"width_curve[{degree}]") for degree in range(7)),
        *((f"b{degree} = #", " ".join(f"{curve}[{degree}]" for curve in _ROW_CURVES)) for degree in range(3)),
        ("b3 = #", "unaligned_row_curve[3]"),
        ("dValue <= #", "contiguous_cols"),
        ("~Band = #", "contiguous_gbps row_by_row_gbps"),
        ("src~ >= #", "stride_limit"),
        ("src~ % #", _each("stride_alignments", 4)),
        ("= # * ~Band", _each("stride_factors", 4)),
        ("~Band , #", "cap_gbps"),
        ("dValue % #", "- " + _each("width_alignments", 2)),
        ("nValue < #", _each("full_rate_rows", 3)),
    ),
    Addition("GetBandwidth", "> ( dValue", 6, "curve_flat_cols", " > # ? # : dValue"),
    *_in(
        "GetPaddingTag",
        ("~Size <|> #", "l2_bytes " * 3),
        ("~widthAiv = #", "pad_gbps pad_hbm_gbps " * 2),
        ("~DimAic / #", "crowded_cores " * 2),
        (") <= #", "crowded_tiles " * 2),
        (") ) * #", "crowded_gain " * 2),
        ("~After~ = #", "padded_gbps " * 2),
        ("nValue~ < #", "padded_full_rows " * 2),
        ("nValue~ ) / #", "padded_full_rows " * 2),
        ("taskRows = #", "pad_task_rows " * 2),
        ("taskCols = # /", "pad_task_bytes " * 2),
        ("coreNum * #", "vectors_per_cube " * 2),
        ("~TasksAiv , #", "vectors_per_cube " * 2),
        ("headCost = # + # * static_cast", "head_us head_cores_us"),
        ("headCost = #", "split_head_us"),
        ("headCost + #", "second_pad_us"),
        ("inner~ < #", "tiny_inner short_inner " * 2),
        ("inner~ > #", "conflict_inner " * 2 + "pad_blocks_inner " * 2),
        ("inner~ % #", "- - " + "conflict_inner " * 2),
        ("out~ > #", "short_rows_outer " * 2),
        ("out~ >= #", "conflict_outer " * 2),
        ("n > #", "pad_c_elements pad_c_columns"),
        ("n % #", "pad_c_alignment"),
    ),
    *_in(
        "LocalPadding~",
        _DEPTH,
        (_SIDES, _WIDE),
        ("~Size >= #", "l2_bytes"),
        ("n > #", "pad_c_elements pad_c_columns local_columns"),
        ("n % #", "local_alignment"),
        (_RATIO, "local_read_ratio"),
        ("n1Factor = #", "local_group -"),
        ("< # * platformInfo", "local_waves"),
    ),
    *_in(
        "~Splitk~Handler",
        _DEPTH,
        (_SIDES, _WIDE + _TALL),
        ("max~ = #", _each("split_factors", 4)),
        ("k > #", _each("split_steps", 3) + "split_depth split_few_depth"),
        ("k >= #", "split_all_depth"),
        ("coreNum / #", "split_cores"),
        ("blocks <= #", "split_few_tiles"),
    ),
    *_in(
        "~Streamk~Handler",
        _DEPTH,
        (_SIDES, _WIDE + _TALL),
        ("< # * platformInfo", "stream_waves stream_fill"),
        ("k > #", "stream_depth"),
    ),
    *_in(
        "Aiv~Handler",
        ("coreNum * #", "vectors_per_cube " * 3),
        ("SCALAR~ = #", "scalar_elements"),
        ("n > #", "vector_narrow_n"),
        ("* 2 <|> #", "vector_most_bytes vector_least_bytes"),
        ("nTile = # /", "vector_most_bytes vector_least_bytes"),
        ("nextNTile > #", "vector_least_bytes/2"),
        ("~Size > # ? #", "vector_most_rows " * 2),
        ("nTile >= #", "vector_wide_n1"),
        ("~Limits * #", "vector_wide_passes"),
        ("m <= #", "vector_short_m"),
        ("mTile = #", "vector_short_m1"),
        ("nextMTile > #", "- vector_floor_m1"),
    ),
    *_in("SetSwizzle~", ("~Offset = #", "swizzle_offset " * 2)),
]

_MHC_POST = [
    *_in(
        "",
        ("UB_SIZE = #", "ub_bytes"),
        ("READONCE~ = #", "read_once_bytes"),
        ("maxBlk > # ) ? #", "read_once_blocks " * 6),
    ),
    *_in("UseReadOnce", ("batch >= #", "read_once_batch")),
    *_in("~_do_bf16", ("CalcTile ( ~ * ~ , ##", "bfloat16_charge")),
    Addition("UseReadOnce", "batch >= #", 1, "read_once_streams", " && num_streams <= #"),
    Addition(
        "UseReadOnce",
        "* num_streams ;",
        1,
        "read_once_large_batch",
        "\n    if (# <= batch && num_streams <= 8) return true;",
        "if ( # <= batch && num_streams <= 8 ) return true ;",
    ),
    Addition("", "blockDim = maxBlk", 3, "per_stream_blocks", " > # ? # : maxBlk"),
]

# For each rule that can be patched, its files. The other rules spread each constant over kernel and host files.
SITES = {
    "mhc_post": {"mhc_post_kernel.cpp": _MHC_POST},
    "matmul": {"do_tiling_b16.h": _TILING, "select_kernel_b16.h": _SELECTION},
}
# Values too particular to turn up by chance: one more of them in a file is a site that we do not know.
TELLTALE = ("l2_bytes", "stride_limit", "ub_bytes", "read_once_bytes")
