"""The keys of `model.kind=boosted_trees`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from fedbench.core.settings import Count, NonNegative, Positive, Share


@dataclass
class Boosting:
    trees: Count = 20  # boosting rounds; each adds a tree for every class, or one if there are two
    depth: Annotated[int, Field(ge=1, le=10, strict=True)] = 6  # the server holds a histogram for each node of a level
    bins: Annotated[int, Field(ge=2, le=256, strict=True)] = 64  # at most, for each feature; a bin is one byte
    rate: Share = 0.3
    reg_lambda: NonNegative = 1.0
    max_step: Positive = 2.0  # caps a leaf's Newton step, before `rate`; a rare class's would be huge
    min_hessian: NonNegative = 0.001  # the least sum of hessians in a leaf
    patience: Count | None = None  # stop after this many rounds without a lower validation loss, and keep the lowest
    class_weight: Literal["none", "sqrt", "balanced"] = "none"  # from all sites' rows together
    # These two cut the upload.
    round_bins: Annotated[int, Field(ge=2, le=256, strict=True)] | None = None  # of `bins`, in any one round
    gradient_bits: Annotated[int, Field(ge=0, le=15, strict=True)] | None = None  # for choosing splits, after the point
