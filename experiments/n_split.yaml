format_version: 1
notebook: 03_n_split.ipynb
# device: sim:Ascend910B4
m: 1024
rows: [48, 256, 4096]
bias_dtype: float32
full:
  rows: [1, 48, 96, 256, 512, 2048, 4096, 16384, 25000]
  points: 49
  draws: 39
  samples: 30
