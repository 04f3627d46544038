"""The shapes that published models give each rule, in prefill and in decode."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from mhclab.arguments import choice
from mhclab.files.documents import Document, read_toml
from mhclab.paths import DATA

LABELS = ("model", "layer", "phase", "reference")  # the columns that say where a shape comes from


class Layer(NamedTuple):
    """A linear layer, as one card holds it."""

    name: str
    inputs: int
    outputs: int


class Latent(Document):
    query_rank: int  # 0 where queries are not compressed
    key_rank: int
    rotary_dim: int


class Model(Document):
    name: str
    source: str
    shards: list[int]
    hidden: int
    vocabulary: int
    heads: int
    head_dim: int
    kv_heads: int = 0
    feed_forward: int = 0
    expert: int = 0
    experts: int = 0
    latent: Latent | None = None

    def layers(self, shards: int) -> Iterator[Layer]:
        """Projections that share an input are fused, and each expert sits whole on one card."""
        heads = self.heads // shards
        if self.latent:
            query_rank, key_rank, rotary_dim = self.latent.query_rank, self.latent.key_rank, self.latent.rotary_dim
            if query_rank:
                yield Layer("query down", self.hidden, query_rank)
            yield Layer("query up", query_rank or self.hidden, heads * (self.head_dim + rotary_dim))
            yield Layer("key-value down", self.hidden, key_rank + rotary_dim)
            yield Layer("key-value up", key_rank, heads * 2 * self.head_dim)
        else:
            yield Layer("query-key-value", self.hidden, (heads + 2 * max(1, self.kv_heads // shards)) * self.head_dim)
        yield Layer("attention out", heads * self.head_dim, self.hidden)
        if self.feed_forward:
            yield Layer("gate-up", self.hidden, 2 * self.feed_forward // shards)
            yield Layer("down", self.feed_forward // shards, self.hidden)
        if self.expert:
            yield Layer("router", self.hidden, self.experts)
            yield Layer("expert gate-up", self.hidden, 2 * self.expert)
            yield Layer("expert down", self.expert, self.hidden)
        yield Layer("logits", self.hidden, self.vocabulary // shards)


class Serving(Document):
    prefill: list[tuple[int, int]]
    decode: list[tuple[int, int]]
    long_prefill: list[tuple[int, int]]
    streams: int
    streams_source: str

    def steps(self) -> Iterator[tuple[str, int, int]]:
        """(phase, requests, tokens of each)"""
        yield from (("prefill", *step) for step in self.prefill)
        yield from (("decode", *step) for step in self.decode)


class Catalogue(Document):
    serving: Serving
    model: list[Model]


Rows = Iterator[tuple[str, str, dict[str, Any]]]  # (layer, phase, shape)


def _products(model: Model, serving: Serving) -> Iterator[tuple[Layer, str, int]]:
    """Each linear layer, with the number of rows that it is given."""
    for shards in model.shards:
        for layer in model.layers(shards):
            for phase, requests, tokens in serving.steps():
                yield layer, phase, requests if layer.name == "logits" else requests * tokens


def _matmul(model: Model, serving: Serving) -> Rows:
    for layer, phase, rows in _products(model, serving):
        sizes = {"m": rows, "n": layer.outputs, "k": layer.inputs}
        yield layer.name, phase, {**sizes, "layout_a": "row", "layout_b": "col", "dtype": "bfloat16"}


def _dequant_bias(model: Model, serving: Serving) -> Rows:
    """After an int8 product: activations scaled per token, or scaled once with their offset folded into a bias."""
    for layer, phase, rows in _products(model, serving):
        for bias_dtype, activate_scale in ((None, True), ("int32", False)):
            inputs = {"bias_dtype": bias_dtype, "activate_scale": activate_scale, "dtype": "bfloat16"}
            yield layer.name, phase, {"m": rows, "n": layer.outputs, **inputs}


def _mhc_post(model: Model, serving: Serving) -> Rows:
    for phase, requests, tokens in serving.steps():
        for dtype in ("bfloat16", "float16", "float32"):
            shape = {"batch": requests, "seq": tokens, "dim": model.hidden, "streams": serving.streams, "dtype": dtype}
            yield "residual", phase, shape


def _bandwidth(model: Model, serving: Serving) -> Rows:
    """The copy of one standard tile of activations."""
    for layer, phase, rows in _products(model, serving):
        yield layer.name, phase, {"rows": min(rows, 128), "cols": min(layer.inputs, 256), "stride": layer.inputs}


def _sparse_block_estimate(model: Model, serving: Serving) -> Rows:
    if model.latent:  # upstream's kernel cannot reorder queries of 192 elements
        return
    for shards in model.shards:
        heads = {"heads": model.heads // shards, "kv_heads": max(1, model.kv_heads // shards)}
        for requests, tokens in serving.long_prefill:
            sizes = {"batch": requests, **heads, "seq_q": tokens, "seq_k": tokens, "dim": model.head_dim}
            yield "attention", "prefill", {**sizes, "dtype": "bfloat16", "causal": True}


_BY_RULE: dict[str, Callable[[Model, Serving], Rows]] = {
    "mhc_post": _mhc_post,
    "dequant_bias": _dequant_bias,
    "matmul": _matmul,
    "bandwidth": _bandwidth,
    "sparse_block_estimate": _sparse_block_estimate,
}


def workload(rule: str) -> pd.DataFrame:
    """A row per distinct shape: the rule's arguments, then the first model and layer that have it, and their source."""
    rows_of = _BY_RULE[choice("rule", rule, _BY_RULE)]
    catalogue = read_toml(DATA / "workloads" / "models.toml", Catalogue)
    table = pd.DataFrame(
        {**shape, **dict(zip(LABELS, (model.name, layer, phase, model.source), strict=True))}
        for model in catalogue.model
        for layer, phase, shape in rows_of(model, catalogue.serving)
    )
    return table.drop_duplicates([name for name in table if name not in LABELS], ignore_index=True)
