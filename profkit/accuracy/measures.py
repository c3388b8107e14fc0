"""How far one tensor is from another. Work goes by blocks, in double precision."""

import math
from collections.abc import Iterator

import numpy as np

from profkit.accuracy.tensors import Tensor

_BLOCK = 1 << 18
_LEAST_PROBABILITY = 1e-12  # A zero on one side would make the divergence infinite.


def error_measures(reference: Tensor, new: Tensor) -> dict[str, float]:
    signal = power = product = noise = largest = relative = np.float64(0)
    for old, now, error in _blocks(reference, new):
        signal += np.vdot(old, old).real
        power += np.vdot(now, now).real
        product += np.vdot(old, now).real
        noise += error @ error
        largest = max(largest, error.max())
        relative = max(relative, (error / np.abs(old)).max(initial=0, where=old != 0))
    norms = np.sqrt(signal) * np.sqrt(power)
    return {
        "mse": float(noise / max(reference.size, 1)),
        "max_abs_error": float(largest),
        "max_rel_error": float(relative),
        "cosine_similarity": float(np.clip(product / norms, -1, 1) if norms else not largest),
        "sqnr_db": float(10 * np.log10(signal / noise)) if largest else math.inf,
    }


def root_mean_square(tensor: Tensor) -> float:
    """Scaled as it goes, because an infinite result would be a tolerance that passes all."""
    flat, total = tensor.reshape(-1), 0.0
    for start in range(0, flat.size, _BLOCK):
        sizes = np.abs(_widened(flat[start : start + _BLOCK]))
        if peak := sizes.max():
            total = math.hypot(total, peak * math.sqrt(((sizes / peak) ** 2).sum() / flat.size))
    return total


def outliers(reference: Tensor, new: Tensor, atol: float, rtol: float) -> tuple[int, int]:
    """How many values are outside the tolerance, and the flat index of the furthest."""
    number, worst, furthest = 0, 0, 0.0
    for block, (old, _, error) in enumerate(_blocks(reference, new)):
        excess = error - (atol + rtol * np.abs(old))
        number += int((excess > 0).sum())
        if excess.max() > furthest:
            worst, furthest = block * _BLOCK + int(excess.argmax()), excess.max()
    return number, worst


def as_scores(tensor: Tensor) -> Tensor | None:
    """A row of class scores for each example, if the dtype and the shape allow that reading."""
    sizes = [size for size in tensor.shape if size != 1]
    one_row = len(sizes) == 1 and (tensor.ndim == 1 or tensor.shape[0] == 1)
    numeric = tensor.dtype.kind == "f" or tensor.dtype.name in ("int8", "uint8")
    fits = numeric and tensor.size and (one_row or len(sizes) == 2)
    return tensor.reshape(-1, sizes[-1]) if fits else None


def class_measures(reference: Tensor, new: Tensor) -> dict[str, float]:
    old, now = as_scores(reference), as_scores(new)
    if old is None or now is None:
        return {}
    figures = {f"top{k}_agreement": share for k, share in top_shares(now, old.argmax(1)).items()}
    if old.dtype.kind == now.dtype.kind == "f":  # Quantized scores come without their scale.
        figures["kl_divergence"] = _divergence(old, now)
    return figures


def top_shares(scores: Tensor, classes: Tensor) -> dict[int, float]:
    """The share of rows whose class is first, and among the first five if there are more.

    A tie goes to the lower class, as with argmax, so that equal scores do not win every time.
    """
    own = np.take_along_axis(scores, classes[:, None], 1)
    earlier = np.arange(scores.shape[1]) < classes[:, None]
    ahead = np.where(earlier, scores >= own, scores > own).sum(1)
    ahead[np.isnan(scores).any(1)] = scores.shape[1]
    return {k: float((ahead < k).mean()) for k in (1, 5) if k < scores.shape[1]}


def _divergence(reference: Tensor, new: Tensor) -> float:
    """KL(p‖q) + KL(q‖p), as a mean over the rows."""
    sums = reference.sum(1, dtype=np.float64)
    are_logits = reference.min() < 0 or not np.allclose(sums, 1, atol=0.02)
    total, step = 0.0, max(_BLOCK // reference.shape[1], 1)
    for start in range(0, len(reference), step):
        p, q = (_log_probabilities(x[start : start + step], are_logits) for x in (reference, new))
        total += ((np.exp(p) - np.exp(q)) * (p - q)).sum()
    return float(total / len(reference))


def _log_probabilities(scores: Tensor, are_logits: bool) -> Tensor:
    scores = _widened(scores)
    if not are_logits:
        return np.log(np.maximum(scores, _LEAST_PROBABILITY))
    shifted: Tensor = scores - scores.max(1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(1, keepdims=True))
    return shifted


def _blocks(reference: Tensor, new: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Each side's values, and the distances between them."""
    sides = reference.reshape(-1), new.reshape(-1)
    for start in range(0, reference.size, _BLOCK):
        old, now = (side[start : start + _BLOCK] for side in sides)
        if np.result_type(old, now).kind in "iu":  # A double cannot tell large integers apart.
            error = np.maximum(old, now).astype(np.uint64) - np.minimum(old, now).astype(np.uint64)
        else:
            error = np.abs(_widened(now) - _widened(old))
        yield _widened(old), _widened(now), _widened(error)


def _widened(values: Tensor) -> Tensor:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64, copy=False)
