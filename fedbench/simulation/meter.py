"""What a federation spends: virtual time, bytes and round trips."""

from collections.abc import Sequence

from fedbench.evaluation.metrics import Metrics, Scoped
from fedbench.federation.link import SiteInfo
from fedbench.federation.set_aside import SetAside


class Meter:
    def __init__(self, sites: Sequence[SiteInfo], set_aside: SetAside) -> None:
        self.sites, self.set_aside, self.now = sites, set_aside, 0.0
        self.bytes_up, self.bytes_down, self.arrivals = ([0] * len(sites) for _ in range(3))
        self.sums = 0
        self.rounds_of_turns: set[int] = set()  # clients work side by side, so each is one round trip

    def spent(self) -> Metrics:
        """The running totals. Round trips are among them only where sums make their number vary."""
        if not self.sums and not self.rounds_of_turns:
            return {}
        spent = {"time": self.now, "bytes_up": float(sum(self.bytes_up)), "bytes_down": float(sum(self.bytes_down))}
        return spent | self._round_trips() if self.sums else spent

    def totals(self) -> Scoped:
        if not self.spent():
            return {}
        totals, arrivals = {"all": self.spent() | self._round_trips()}, max(1, sum(self.arrivals))
        for k, site in enumerate(self.sites):
            if site.rows:
                own = {"bytes_up": float(self.bytes_up[k]), "bytes_down": float(self.bytes_down[k])}
                share = {"arrival_share": self.arrivals[k] / arrivals} if self.rounds_of_turns else {}
                totals[f"client:{site.name}"] = own | share
        set_aside = self.set_aside.totals()
        return {scope: own | set_aside[scope] for scope, own in totals.items()}

    def _round_trips(self) -> Metrics:
        return {"round_trips": float(self.sums + len(self.rounds_of_turns))}
