"""Whether a model's outputs are right.

`tensors`, `outputs` and `dataset` read; `measures` and `judging` hold outputs against a reference
and labels, giving a `result.Accuracy`. `measure.checking` gets outputs from a device.
"""
