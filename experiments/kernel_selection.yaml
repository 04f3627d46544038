format_version: 1
notebook: 06_kernel_selection.ipynb
steps: 64
per_kernel: 12
most_gflop: 40.0
full:
  steps: 120
  heights: [16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192]
  per_kernel: 50
  most_gflop: 400.0
  samples: 15
