"""How a simulation's rows are encoded: as pooled rows say, from the sites' sums, or in a way fixed beforehand."""

from functools import partial

import numpy as np

from fedbench.core.arrays import Ints
from fedbench.data.dataset import Dataset
from fedbench.data.encoding import Encoder
from fedbench.data.prepare import Fit, fit_pooled
from fedbench.data.schema import columns_of, fixed_encoder
from fedbench.data.settings import Data
from fedbench.data.summed import ColumnSums, encoder_from_sums
from fedbench.federation import preparation
from fedbench.federation.link import SiteInfo
from fedbench.simulation.clock import Clock
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.participation import Participation

ENCODING_KEYS = ("encoding", "log", "scaling", "fill", "max_correlation", "best_features", "pca")


def fit_for(settings: Data, fixed: bool) -> Fit:
    if fixed:
        return _fixed
    return _from_sums if settings.protocol == "federated" else fit_pooled


def _from_sums(dataset: Dataset, rows: Ints, settings: Data) -> tuple[Encoder, dict[str, str]]:
    """Simulated clients get their rows only later, so one site stands for them all. The sums are the same."""
    columns, site = columns_of(dataset.frame), dataset.meta["site"].cat.codes.to_numpy()[rows]
    frames = [dataset.frame.iloc[rows[site == k]] for k in np.unique(site)]
    infos = [SiteInfo(str(k), len(frame)) for k, frame in enumerate(frames)]
    answers = [partial(preparation.answer, ColumnSums(frame, columns, settings).answer) for frame in frames]
    link = SimulatedLink(infos, answers, Clock(), Participation(), seed=0)
    return encoder_from_sums(columns, settings, partial(preparation.total, link))


def _fixed(dataset: Dataset, rows: Ints, settings: Data) -> tuple[Encoder, dict[str, str]]:
    if changed := [f"data.{key}" for key in ENCODING_KEYS if getattr(settings, key) != getattr(Data(), key)]:
        dataset.card.notes.append(f"Random trees encode every column in one fixed way, without {', '.join(changed)}.")
    return fixed_encoder(columns_of(dataset.frame)), {}
