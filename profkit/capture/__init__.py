"""Running a benchmark on a device under the profilers, and saving what they capture."""
