"""Record-level differential privacy: the noise that a client needs, and the ε that it spends."""

import math
from typing import Annotated

from pydantic import Field

from fedbench.core.settings import Positive, Section
from fedbench.federation.accountant import epsilon_of, least_multiplier
from fedbench.models.learner import Noise, Train

DEFAULT_CLIP = 1.0


class Privacy(Section):
    """The study's `privacy` section. An epsilon alone clips at 1, and a clip alone adds no noise."""

    epsilon: Positive | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    clip: Positive | None = None
    secure_sum: Annotated[bool, Field(strict=True)] = False  # sites mask what they send, so that only totals show

    @property
    def active(self) -> bool:
        return self.epsilon is not None or self.clip is not None


def noise_for(rows: int, privacy: Privacy, train: Train, rounds: int) -> Noise:
    """The least noise that keeps a site with that many rows within ε, if it trains in every round."""
    multiplier = 0.0
    if privacy.epsilon is not None:
        steps = rounds * train.epochs * train.batches(rows)
        multiplier = least_multiplier(privacy.epsilon, privacy.delta, _sample_rate(rows, train), steps)
    return Noise(privacy.clip or DEFAULT_CLIP, multiplier)


def spent(rows: int, noise: Noise, privacy: Privacy, train: Train, steps: int) -> dict[str, float]:
    """What `steps` steps cost. Without noise there is no guarantee, and ε is NaN."""
    rate = _sample_rate(rows, train)
    epsilon = epsilon_of(noise.multiplier, privacy.delta, rate, steps) if noise.multiplier else math.nan
    return {"epsilon": epsilon, "noise_multiplier": noise.multiplier, "sample_rate": rate, "steps": float(steps)}


def _sample_rate(rows: int, train: Train) -> float:
    return 1 / max(train.batches(rows), 1)
