format_version: 1
notebook: 09_own_kernel.ipynb
# device: sim:Ascend910B4
length: 262144
blocks: 8
tile: 4096
full:
  points: 41
  draws: 39
