import numpy as np
import pytest

from mhclab import devices
from mhclab.studies import attention, model_attention, sparse_attention, sparse_cost


@pytest.fixture(scope="module")
def study():
    return sparse_attention.Study(attention.generated(2048), devices.Cpu())


def test_the_true_attention_is_a_plain_causal_softmax():
    data = attention.generated(512)
    data = attention.Attention("grouped", data.heads, data.query, data.key[:2], 0.1)
    logits = 0.1 * data.query.astype(float) @ data.key.astype(float).repeat(2, 0).swapaxes(1, 2)
    weights = np.exp(logits) * np.tri(512)
    weights /= weights.sum(-1, keepdims=True)
    np.testing.assert_allclose(data.blocks, weights.reshape(4, 4, 128, 4, 128).sum((2, 4)) / 512, rtol=1e-4)


def test_the_estimate_lies_between_a_window_and_the_best_mask(study):
    curves, bounds = study.curves([0.5, 0.9, 1], [8], [0.3]), study.bounds()
    assert curves.sparsity[0] > curves.sparsity[1] > curves.sparsity[2] == 0 and curves.mass[2] == pytest.approx(1)
    for point in curves.itertuples():
        assert point.mass <= sparse_attention.mass_at(bounds, "best possible", point.sparsity) + 1e-6
    assert curves.mass[1] > sparse_attention.mass_at(bounds, "sink and window", curves.sparsity[1])


def test_a_causal_mask_depends_on_chunk_rows(study):
    chunks = study.chunks(0.9).set_index("chunk_rows")
    assert chunks.blocks_changed[128] == 0 < chunks.blocks_changed[16]


def test_the_finding_is_that_of_its_tables(study):
    timing = sparse_cost.Study(devices.Sim(), heads=2, dim=64)
    costs, tiles = timing.costs([4096, 8192], [8]), timing.tiles([2048], [16, 128], [256, 4096])
    assert (costs.break_even > 1 / 16).all()  # the count of products alone
    assert tiles.time_us.isna().sum() == 2
    duel = timing.duel(tiles, draws=1)
    chosen = {"threshold": 0.9, "sparsity": 0.5, "mass": 0.9}
    finding = sparse_cost.conclude("some data", chosen, study.bounds(), costs, duel)
    assert finding.lost_fraction == pytest.approx(1 - tiles.ratio.min())
    assert finding.upstream == [16, 512] and finding.source == "simulated"
    assert timing.loads(8192).groupby("causal").load.mean().tolist() == pytest.approx([1, 1])


def test_a_models_own_attention_is_recovered(tmp_path):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    import tokenizers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(50)}, "0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=50, num_hidden_layers=3, initializer_range=0.2, **sizes)
    transformers.LlamaModel(config).save_pretrained(tmp_path)
    tokens = torch.randint(50, (1, 512))
    (tmp_path / "text.txt").write_text(" ".join(map(str, tokens[0].tolist())), encoding="utf-8-sig")

    data = model_attention.from_model(str(tmp_path), 512, [1], tmp_path / "text.txt")
    eager = transformers.AutoModel.from_pretrained(tmp_path, attn_implementation="eager")
    weights = eager(tokens, output_attentions=True).attentions[1][0].detach().numpy()
    np.testing.assert_allclose(data.cells, weights.reshape(4, 16, 32, 16, 32).sum((2, 4)), rtol=0.05, atol=0.01)
    with pytest.raises(ValueError, match=r"text\.txt has only 512 tokens"):
        model_attention.from_model(str(tmp_path), 640, text=tmp_path / "text.txt")
    with pytest.raises(ValueError, match="layers must be at most 2"):
        model_attention.from_model(str(tmp_path), 512, [3])
