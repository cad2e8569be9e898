"""Which clients take part in a round, and which of them never answer."""

from collections.abc import Sequence

from fedbench.core.seeds import generator, uniform
from fedbench.core.settings import Rate, Section, Share


class Participation(Section):
    """The study's `participation` section."""

    fraction: Share = 1.0  # of the clients, at work at any one time
    dropout: Rate = 0.0  # the chance that a client downloads and then sends nothing

    def cohort(self, clients: int) -> int:
        return max(1, round(self.fraction * clients))

    def choose(self, idle: Sequence[int], count: int, seed: int, draw: int) -> list[int]:
        if count >= len(idle):
            return sorted(idle)
        return sorted(generator(seed, "participation", draw).choice(sorted(idle), count, replace=False).tolist())

    def drops(self, seed: int, turn: int, client: int) -> bool:
        return self.dropout > 0 and uniform(seed, "dropout", turn, client) < self.dropout
