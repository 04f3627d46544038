format_version: 1
notebook: 01_tour.ipynb
shape: {batch: 1, seq: 512, dim: 4096, streams: 4}
