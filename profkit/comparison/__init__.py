"""Whether two runs differ, and why.

`verdicts` and `tflite` judge plain lists of metrics; `operators` and `functions` find the cause in
two profiles; `result.Comparison` joins them and writes the outputs.
"""
