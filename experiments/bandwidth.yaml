format_version: 1
notebook: 05_bandwidth.ipynb
count: 300
widest: 1024
cache: cold
full:
  count: 2000
  samples: 15
