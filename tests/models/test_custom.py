import json

import numpy as np
import pytest

from fedbench.models.custom import Custom

# It does on any processor what MKL does on AMD's: a row's result shows its alignment, and the number of rows.
PLACED = b"""
import torch
class Placed(torch.nn.Linear):
    def forward(self, x):
        return torch.column_stack([x[:, 0], torch.arange(len(x)) % 16, torch.full((len(x),), len(x))])
"""


@pytest.fixture
def module():
    return Custom(np.frombuffer(PLACED, np.uint8), json.dumps(["Placed", [2, 3], {}]), np.zeros(9, np.float32))


@pytest.mark.parametrize("distinct", [1, 3, 1000])
def test_a_row_keeps_its_alignment_among_any_others(module, distinct):
    rng = np.random.default_rng(distinct)
    x = rng.normal(size=(distinct, 2)).astype(np.float32)[rng.integers(distinct, size=1000)]
    together = module.logits(x)
    np.testing.assert_array_equal(together[:, 0], x[:, 0])
    for size in (0, 1, 2, 17, 385):
        chosen = rng.choice(len(x), size)
        np.testing.assert_array_equal(module.logits(x[chosen]), together[chosen])
    np.testing.assert_array_equal(module.logits(np.asfortranarray(x)), together)
