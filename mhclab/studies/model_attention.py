"""Real queries and keys, from a Hugging Face language model. This needs the extra `mhclab[models]`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import ml_dtypes
import numpy as np

from mhclab import arguments
from mhclab.studies.attention import Attention, whole_blocks

LAYERS_BY_DEFAULT = 4
MOST_CHARACTERS_A_TOKEN = 32  # bounds how much of a long text is read


class _Enough(Exception):
    """The last layer that is wanted has been seen."""


def from_model(
    model: str, seq: int = 8192, layers: Sequence[int] | None = None, text: str | Path | None = None
) -> Attention:
    """What the attention of `layers` is given, positions included, as the model reads `seq` tokens.

    `model` is a name on the hub or a folder. Without `layers`, four are spread over its depth. `text` is a UTF-8 file;
    without one, the model reads the topics of the Python language reference that come with `pydoc`.
    """
    try:
        import torch
        import transformers
    except ImportError as error:
        raise ImportError("`model` needs torch and transformers: pip install 'mhclab[models]'") from error

    seq, config = whole_blocks(seq), transformers.AutoConfig.from_pretrained(model)
    if seq > getattr(config, "max_position_embeddings", seq):
        raise ValueError(f"seq is {seq}, and {model} reads at most {config.max_position_embeddings} tokens")
    depth = config.num_hidden_layers
    spread = [int((part + 0.5) * depth / LAYERS_BY_DEFAULT) for part in range(LAYERS_BY_DEFAULT)]
    wanted = sorted({arguments.size("layers", layer, 0, depth - 1) for layer in layers or spread})
    source = "the Python language reference" if text is None else Path(text).name
    tokens = transformers.AutoTokenizer.from_pretrained(model)(
        _read(text, seq * MOST_CHARACTERS_A_TOKEN), truncation=True, max_length=seq, return_tensors="pt"
    ).input_ids
    if tokens.shape[1] < seq:
        raise ValueError(f"seq is {seq}, and {source} has only {tokens.shape[1]} tokens")

    seen: list[Any] = []

    class Listener(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = kwargs or {}
            if function is torch.nn.functional.scaled_dot_product_attention:
                if len(seen) in wanted and not kwargs.get("is_causal"):
                    raise ValueError(f"layer {len(seen)} of {model} does not have plain causal attention")
                seen.append((args[0][0], args[1][0], kwargs.get("scale")) if len(seen) in wanted else None)
                if len(seen) > wanted[-1]:
                    raise _Enough
            return function(*args, **kwargs)

    network = transformers.AutoModel.from_pretrained(model, attn_implementation="sdpa").float()
    with torch.inference_mode(), Listener(), suppress(_Enough):
        network(tokens, use_cache=False)
    if len(seen) <= wanted[-1]:
        raise ValueError(f"layers asks for {wanted[-1]}, and {model} has only {len(seen)} with attention")

    queries, keys, scales = zip(*(seen[layer] for layer in wanted), strict=True)
    if len(set(scales)) > 1:
        raise ValueError(f"the layers of {model} scale their scores differently: choose one with `layers`")
    query, key = (np.ascontiguousarray(torch.cat(parts).numpy(), ml_dtypes.bfloat16) for parts in (queries, keys))
    heads = tuple(f"layer {layer}, head {head}" for layer in wanted for head in range(len(queries[0])))
    return Attention(f"{model} on {seq} tokens of {source}", heads, query, key, scales[0] or query.shape[2] ** -0.5)


def _read(text: str | Path | None, characters: int) -> str:
    if text is None:
        return "\n".join(topics.values())[:characters]
    with Path(text).expanduser().open(encoding="utf-8-sig") as file:
        return file.read(characters)
