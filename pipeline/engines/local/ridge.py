"""Ridge regression that gives every fold's model for the price of one, which keeps cross-validation quick."""

from typing import NamedTuple

import numpy as np

from pipeline.engines.local.embedding import Floats
from pipeline.engines.local.features import BUCKETS, Features, Indexes

FOLDS = 10
NO_FOLD = -1  # of a row that is never held out


class Recipe(NamedTuple):
    """How much each kind of feature counts beside the terms, and how hard the weights are held down."""

    meaning: float
    cues: float
    penalty: float


def fit(features: Features, targets: Floats, importance: Floats, folds: Indexes, recipe: Recipe) -> Floats:
    """Weights by model, feature and target. Model k never saw fold k; the last saw every row."""
    scale = np.array([recipe.meaning] * features.meaning.shape[1] + [recipe.cues] * features.cues.shape[1] + [1.0])
    dense = features.dense().astype(np.float64)
    kernel = (features.terms @ features.terms.T).toarray() + (dense * scale) @ dense.T
    inverse = np.linalg.inv(kernel + np.diag(recipe.penalty / importance))
    whole = inverse @ targets
    duals = []
    for fold in range(FOLDS):
        # The block-inverse identity: exactly the solution without these rows.
        held = np.flatnonzero(folds == fold)
        duals.append(whole - inverse[:, held] @ np.linalg.solve(inverse[np.ix_(held, held)], whole[held]))
    weights = [np.vstack([features.terms.T @ dual, (dense * scale).T @ dual]) for dual in (*duals, whole)]
    return np.array(weights, dtype=np.float32)


def predict(features: Features, weights: Floats) -> Floats:
    return np.asarray(features.terms @ weights[:BUCKETS] + features.dense() @ weights[BUCKETS:])
