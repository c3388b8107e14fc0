"""Each module here lists its fuzz targets in `TARGETS`."""
