"""The figures of `profkit accuracy`, as other libraries work them out."""

import numpy as np


def expected_figures(reference, new):
    """Of rows of logits."""
    from scipy import spatial, special, stats
    from sklearn import metrics

    reference, new = reference.astype(float), new.astype(float)
    old, now = reference.ravel(), new.ravel()
    p, q = special.softmax(reference, 1), special.softmax(new, 1)
    best, classes = reference.argmax(1), np.arange(new.shape[1])
    return {
        "mse": metrics.mean_squared_error(old, now),
        "max_abs_error": metrics.max_error(old, now),
        "max_rel_error": np.abs(now[old != 0] / old[old != 0] - 1).max(),
        "cosine_similarity": 1 - spatial.distance.cosine(old, now),
        "sqnr_db": 20 * np.log10(np.linalg.norm(old) / spatial.distance.euclidean(old, now)),
        "kl_divergence": (stats.entropy(p, q, axis=1) + stats.entropy(q, p, axis=1)).mean(),
        "top1_agreement": metrics.accuracy_score(best, new.argmax(1)),
        "top5_agreement": metrics.top_k_accuracy_score(best, new, k=5, labels=classes),
    }
