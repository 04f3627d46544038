format_version: 1
notebook: 04_tile_reset.ipynb
side: 256
offsets: [-8448, -256, 0, 8448]
population: 2000
timed: 3
full:
  side: 640
  offsets: [-16640, -8448, -4352, -256, 0, 256, 4352, 8448, 16640]
  population: 20000
  timed: 25
  samples: 15
