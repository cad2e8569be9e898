"""Fewer features: filters and PCA, each a function of the training rows."""

import numpy as np

from fedbench.core.arrays import Floats, Ints, Matrix

QUANTILES = np.linspace(0, 1, 33)


def correlated(x: Matrix, names: list[str], limit: float) -> dict[str, str]:
    """The later feature of each pair with |r| above the limit."""
    above = np.triu(np.abs(np.atleast_2d(np.corrcoef(x, rowvar=False))) > limit, k=1)
    return {names[j]: f"correlated with {names[above[:, j].argmax()]}" for j in np.flatnonzero(above.any(0))}


def uninformative(x: Matrix, y: Ints, names: list[str], best: int) -> dict[str, str]:
    """All but the `best` features by mutual information with the label.

    It is counted on quantile bins: the usual neighbour estimate is slow, and misled by repeated values.
    """
    from sklearn.metrics import mutual_info_score

    information = [mutual_info_score(y, np.digitize(column, _edges(column))) for column in x.T]
    return {names[j]: "too little mutual information" for j in np.argsort(information, kind="stable")[:-best]}


def _edges(column: Matrix) -> Floats:
    """Quantiles of the distinct values, so that a filled-in one takes a single bin."""
    return np.quantile(np.unique(column).astype(np.float64), QUANTILES)


def principal_components(x: Matrix, share: float) -> tuple[Floats, Floats]:
    """The mean, and the fewest components that hold `share` of the variance."""
    from sklearn.decomposition import PCA

    pca = PCA(share if share < 1 else None, svd_solver="covariance_eigh").fit(x.astype(np.float64))
    return pca.mean_, pca.components_
