format_version: 1
notebook: 08_sparse_attention.ipynb
# device: sim:Ascend910B4
# model: HuggingFaceTB/SmolLM2-135M-Instruct  # real queries and keys; needs mhclab[models]
seq: 8192
threshold: 0.9
full:
  strides: [1, 2, 4, 8]
  thresholds: [0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
  lengths: [1024, 2048, 4096, 8192, 16384, 32768, 65536]
  tile_lengths: [2048, 4096, 8192, 12288, 16384, 32768]
  chunk_rows: [16, 32, 64, 96, 128, 192, 256]
  key_tiles: [128, 256, 512, 768, 1024]
  draws: 39
  samples: 15
