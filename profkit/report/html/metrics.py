"""A benchmark's own figures, for the page."""

import numpy as np

from profkit.model.profile import Metric
from profkit.output.packing import Data

MAX_PLOTTED = 5_000


def metric_data(metric: Metric) -> Data:
    """The statistics cover every value; of a long series, every `stride`th is plotted."""
    values = np.array(metric.values, np.float64)
    values = values[np.isfinite(values)]
    stride = len(values) // (MAX_PLOTTED + 1) + 1
    data = {**metric._asdict(), "values": values[::stride], "stride": stride, "count": len(values)}
    if len(values):
        quantiles = np.percentile(values, (0, 50, 95, 100)).tolist()
        data.update(zip(("min", "median", "p95", "max"), quantiles, strict=True))
        data["mean"] = float(values.mean())
    return data
