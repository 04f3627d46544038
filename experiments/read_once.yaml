format_version: 1
notebook: 02_read_once.ipynb
# device: sim:Ascend910B4
smallest: 16KiB
largest: 128MiB
batches: [1, 2, 4, 8, 16, 32, 64]
dtypes: [float32, float16, bfloat16]
streams: [4, 2, 8]
caches: [cold, warm]
full:
  steps: 4
  batches: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128]
  streams: [4, 1, 2, 3, 8, 16]
  draws: 39
  samples: 30
