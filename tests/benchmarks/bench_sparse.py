"""sparse_block_estimate on `cpu`, beside the same algorithm in eager PyTorch."""

import torch
from harness import against, race, within

from mhclab import ops

STRIDE, BLOCK_ROWS, THRESHOLD = 8, 16, 0.9


def select(scores):
    """Both ends are pinned, and the best of the rest cover the threshold."""
    scores[..., 0] = scores[..., -1] = 0
    falling = scores.sort(descending=True).values
    covered = falling.cumsum(-1)
    cut = falling.gather(-1, (covered < THRESHOLD * covered[..., -1:]).sum(-1, keepdim=True))
    mask = scores > cut - 1e-5
    mask[..., 0] = mask[..., -1] = True
    return mask, mask.sum(-1)


def plain(query, key):
    """As one would first write it: all heads at once, in float32."""
    heads, seq, dim = query.shape[1:]
    rows = query.reshape(heads, -1, STRIDE, dim).flip(2).flatten(2).float()
    columns = key.reshape(heads, -1, STRIDE * dim).float()
    weights = (rows @ columns.mT / (dim**0.5 * STRIDE)).softmax(-1)
    return select(weights.view(heads, seq // 128, BLOCK_ROWS, -1, BLOCK_ROWS).sum((2, 4)))


class Tuned:
    """The fastest form found: a head at a time, in buffers that are made once and stay in the cache."""

    def __init__(self, query, key):
        self.query, self.key = query[0], key[0]
        heads, seq, dim = self.query.shape
        self.rows, self.columns = torch.empty(2, seq // STRIDE, STRIDE * dim)
        self.z, self.scale = torch.empty(seq // STRIDE, seq // STRIDE), dim**-0.5 / STRIDE
        self.scores = torch.empty(heads, seq // 128, seq // 128)

    def product(self):
        torch.addmm(self.z, self.rows, self.columns.T, beta=0, alpha=self.scale, out=self.z)

    def __call__(self):
        blocks = self.scores.shape[1]
        for query, key, scores in zip(self.query, self.key, self.scores, strict=True):
            for token in range(STRIDE):
                self.rows.view(len(self.z), STRIDE, -1)[:, token].copy_(query[STRIDE - 1 - token :: STRIDE])
            self.columns.view_as(key).copy_(key)
            self.product()
            torch.softmax(self.z, -1, out=self.z)
            torch.sum(self.z.view(blocks, BLOCK_ROWS, -1).sum(1).view(blocks, blocks, -1), -1, out=scores)
        return select(self.scores)


def compare(heads, seq, dim, target=None):
    query, key = (3 * torch.randn(2, 1, heads, seq, dim, generator=torch.Generator().manual_seed(0))).half()
    tuned = Tuned(query, key)

    def estimate():
        return ops.sparse_block_estimate(query, key, threshold=THRESHOLD, device="cpu")

    for mask, _ in (tuned(), plain(query, key)):
        assert (estimate().mask[0, ..., : seq // 128] != mask).float().mean() < 0.01
    times = race(estimate, tuned, lambda: plain(query, key), lambda: [tuned.product() for _ in range(heads)])
    what = f"sparse_block_estimate, {heads} heads, S = {seq}, D = {dim}"
    against(what, times[0], "eager PyTorch, tuned", times[1], target)
    against(what, times[0], "eager PyTorch, plain", times[2])
    within("  the matrix product alone, in PyTorch", times[3], remark=f"{times[3] / times[1]:.0%} of the tuned time")


def run():
    compare(8, 8192, 128, target=2)
    compare(4, 2048, 64)
    compare(1, 32768, 64)
