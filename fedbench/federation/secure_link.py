"""`privacy.secure_sum` at the server: any link, with every sum masked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fedbench.core.arrays import Array
from fedbench.core.errors import InputError
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.link import Arrival, Link, ask_each
from fedbench.federation.masking import FEWEST_SITES, KEY_LIST, PUBLIC_KEY, SUM_NUMBER
from fedbench.federation.masks import KEY_BYTES, MaskingError, from_words
from fedbench.federation.messages import Reply, Request

MOST_SITES = 100  # every pair shares a mask, so the work grows with the square of the sites


class LostSiteError(MaskingError):
    """A masked sum lacks a site's part. No site ever helps to unmask the rest."""


def check_site_count(training: int) -> None:
    """Refuse a number of sites with training rows that masks cannot serve."""
    if training < FEWEST_SITES:
        raise InputError(
            f"privacy.secure_sum needs {FEWEST_SITES} or more clients with training rows, and has {training}: of two, "
            "each can read the other's part from the total. Add clients, or set privacy.secure_sum=false."
        )
    if training > MOST_SITES:
        raise InputError(
            f"privacy.secure_sum takes at most {MOST_SITES} clients with training rows, and has {training:,}: every "
            "pair of them shares a mask. Lower partition.clients, or set privacy.secure_sum=false."
        )


class SecureLink:
    """Each site of the inner link needs a new `Masking`. Their keys are exchanged at once, and that is not counted.

    The inner link sees dense sums of int64 that are one word longer, and counts their bytes.
    """

    def __init__(self, inner: Link) -> None:
        self.inner, self.sites, self.cohort, self.set_aside = inner, inner.sites, inner.cohort, inner.set_aside
        trains = np.array([site.rows > 0 for site in inner.sites])
        self.training_sites, self.number = int(trains.sum()), 0
        check_site_count(self.training_sites)
        replies = self._ask_all(Request(PUBLIC_KEY, counted=False))
        keys = np.stack([_public_key(reply, self.sites[site].name) for site, reply in replies.items()])
        self._ask_all(Request(KEY_LIST, counted=False, arrays={"keys": keys, "trains": trains}))

    def total(self, request: Request) -> Array:
        """Integers come back exactly, and floats with each site's part rounded to a multiple of 2⁻²⁴."""
        if request.size is None:
            raise MaskingError(f"The sum '{request.task}' has no size, and masks need one. Count on a fixed grid.")
        self.number += 1
        values, faults = {**request.values, SUM_NUMBER: self.number}, list(self.set_aside.counts)
        words = self.inner.total(replace(request, size=request.size + 1, columns=None, values=values))
        total = from_words(words, self.training_sites if request.counted else len(self.sites))
        if total is None:
            raise self._lost(request, faults)
        return total

    def choose(self, idle: Sequence[int], count: int) -> list[int]:
        return self.inner.choose(idle, count)

    def send(self, site: int, request: Request) -> None:
        self.inner.send(site, request)

    def receive(self) -> Arrival:
        return self.inner.receive()

    def broadcast(self, request: Request) -> None:
        self.inner.broadcast(request)

    def spent(self) -> Metrics:
        return self.inner.spent()

    def _ask_all(self, request: Request) -> dict[int, Reply]:
        return ask_each(self.inner, dict.fromkeys(range(len(self.sites)), request))

    def _lost(self, request: Request, faults_before: list[int]) -> LostSiteError:
        counts = zip(self.sites, faults_before, self.set_aside.counts, strict=True)
        aside = ", ".join(site.name for site, before, now in counts if now > before)
        cause = f"the reply of {aside} was set aside" if aside else "a site was lost, or sent something else"
        return LostSiteError(
            f"The masks of the sum '{request.task}' in round {request.round} do not cancel, since {cause}. "
            "Nothing was unmasked. Start the training afresh, with sites that all stay to its end."
        )


def _public_key(reply: Reply, name: str) -> Array:
    key = np.asarray(reply.arrays.get("key"))
    if key.dtype != np.uint8 or key.shape != (KEY_BYTES,):
        raise MaskingError(f"Site {name} sent no public key. Check that it too runs with privacy.secure_sum=true.")
    return key
