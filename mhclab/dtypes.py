"""One name for each element type, however it was spelled. NumPy is not needed to know it."""

from collections.abc import Collection
from typing import Any

from mhclab.arguments import choice

ITEM_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int32": 4}
_ALIASES = {
    "float32": ("fp32", "f32", "float", "single"),
    "float16": ("fp16", "f16", "half"),
    "bfloat16": ("bf16", "bfloat16_t"),
    "int32": ("i32",),
    "float8_e4m3fn": ("fp8_e4m3fn", "fp8_e4m3fn_t"),
    "float8_e5m2": ("fp8_e5m2", "fp8_e5m2_t"),
    "float8_e8m0fnu": ("float8_e8m0", "fp8_e8m0", "fp8_e8m0_t"),
    "hifloat8": ("hif8", "hifloat8_t"),
}
_BY_ALIAS = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_STYLES = (  # float32, float16 and bfloat16, as people write them together
    ("float32", "float16", "bfloat16"),
    ("fp32", "fp16", "bf16"),
    ("f32", "f16", "bf16"),
    ("float", "half", "bfloat16_t"),
)


def spelled(dtype: Any) -> str:
    """The usual name of a NumPy or torch type, or of text such as "fp16" or a profiler's "DT_BF16"."""
    text = getattr(dtype, "name", None) or getattr(dtype, "__name__", None) or str(dtype)
    text = text.strip().lower().removeprefix("torch.").removeprefix("dt_")
    return _BY_ALIAS.get(text, text)


def spelled_like(dtype: str, model: str) -> str:
    """The type's name in the style of `model`: "float32" like "fp16" is "fp32". Any other type stays as it is."""
    style = next((names for names in _STYLES if model.lower() in names), None)
    name = dict(zip(_STYLES[0], style or (), strict=False)).get(spelled(dtype))
    return dtype if name is None else name.upper() if model.isupper() else name


def dtype_name(argument: str, dtype: Any, allowed: Collection[str] = ITEM_BYTES) -> str:
    """`spelled`, refusing what is not allowed."""
    return choice(argument, spelled(dtype), allowed)
