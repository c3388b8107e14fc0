"""A benchmark's own metrics, for the page."""

import numpy as np

from profkit.profile.profile import Metric
from profkit.render.packing import Data

MAX_PLOTTED = 5_000


def metric_data(metric: Metric, median: float | None) -> Data:
    """The statistics cover every value; of a long series, every `stride`th is plotted."""
    values = np.array(metric.values, np.float64)
    values = values[np.isfinite(values)]
    stride = len(values) // (MAX_PLOTTED + 1) + 1
    data = {**metric._asdict(), "values": values[::stride], "stride": stride, "count": len(values)}
    if len(values):
        quantiles = np.percentile(values, (0, 95, 100)).tolist()
        data.update(zip(("min", "p95", "max"), quantiles, strict=True))
        data.update(mean=float(values.mean()), median=median)
    return data
