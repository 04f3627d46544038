format_version: 1
notebook: 07_timing_model.ipynb
# measurements: a/folder/of/published/timings
refit: false
