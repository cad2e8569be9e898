"""The keys of `model.kind=random_trees`, and how far one row can move each sum."""

from dataclasses import dataclass
from math import sqrt
from typing import Annotated

from pydantic import Field

from fedbench.core.settings import Count, Share

CLIP = 0.5  # the greatest length of a row's gradients and hessians together
UNIT = 1024  # that length in the whole numbers that are sent, and so the L2 sensitivity of a tree's sum
SURVEYS = 4  # sums of counts, each on finer bins than the last
SURVEY_SHARE = 0.1  # of the privacy budget


@dataclass
class RandomSplitting:
    trees: Count = 200
    depth: Annotated[int, Field(ge=1, le=10, strict=True)] = 8
    rate: Share = 0.6

    def count_weight(self, features: int) -> int:
        """What a row counts as in a survey. All sums get the same noise, so this sets the surveys' share."""
        share = SURVEY_SHARE / (1 - SURVEY_SHARE) * self.trees / SURVEYS
        return max(1, int(UNIT * sqrt(share / (features + 1))))

    def survey_sensitivity(self, features: int) -> float:
        """A row is in one class, and in one bin of each feature."""
        return self.count_weight(features) * sqrt(features + 1)

    def squared_sensitivity(self, features: int) -> float:
        """Summed over all that a training releases."""
        return SURVEYS * self.survey_sensitivity(features) ** 2 + self.trees * UNIT**2
