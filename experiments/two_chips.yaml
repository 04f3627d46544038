format_version: 1
notebook: 13_two_chips.ipynb
# folder: path/to/checkout/norm/rms_norm
# shapes: my_shapes.csv
# other_chip: Ascend950PR_9589
size: 12
full:
  size: 50
  budget: 240
