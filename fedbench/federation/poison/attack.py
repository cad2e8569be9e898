"""What an attack is."""

from collections.abc import Sequence

import numpy as np

from fedbench.core.arrays import Ints, Matrix, Vector


class Attack:
    """What a hostile client does: `poison.kind=file.py:Class`.

    A subclass needs `poison_rows`, `poison_update` or both. Its constructor's arguments are its keys in the
    study, beside `clients` and `start`, which fedbench reads. Each hostile client has its own instance for a
    whole training, so attributes are its state. Draw only from the generators given, so that runs repeat.

    Attributes:
        needs_honest: How many honest clients' updates `poison_update` needs to see. With 0 it sees none. With
            more it sees all that are under way, and a turn with too few of them is played honestly.

    Example:
        >>> class Mimic(Attack):
        ...     needs_honest = 1
        ...
        ...     def poison_update(self, delta, honest, rng):
        ...         return honest[0]
    """

    needs_honest: int = 0

    def begin(self, classes: Sequence[str], normal: int, features: Sequence[str], rng: np.random.Generator) -> None:
        """Called first. An error here stops the study before any training.

        Args:
            classes: The classes' names, in the order of their numbers.
            normal: How many of the first classes are normal traffic. 0 where that is unknown.
            features: The prepared features' names, in the order of their columns.
            rng: The same draws for every hostile client, so that they can agree on a trigger.
        """

    def poison_rows(self, x: Matrix, y: Ints, rng: np.random.Generator) -> tuple[Matrix, Ints]:
        """The rows that the client trains on in place of its own. Called once.

        Args:
            x: A copy of its prepared training rows: float32, shape (rows, features).
            y: A copy of their class numbers: int64, shape (rows,).
            rng: This client's own draws.

        Returns:
            Finite features and class numbers, of the same shapes. Anything else fails the run.
        """
        return x, y

    def poison_update(self, delta: Vector, honest: Matrix, rng: np.random.Generator) -> Vector:
        """The update that the client sends in place of its own. Called in each turn, before compression.

        Args:
            delta: The change that its training made in the shared weights: float32, shape (weights,). A module's
                buffers are not in it, and travel unchanged.
            honest: The honest updates as the server will decode them, in the order of their clients: read-only
                float32, shape (updates, weights). It has no rows unless `needs_honest` is set.
            rng: This client's own draws for this turn.

        Returns:
            A vector of `delta`'s shape, or the run fails.
        """
        return delta

    def target_rows(self, x: Matrix, y: Ints) -> Matrix | None:
        """The rows that the attacker wants called normal. The share that are is `target_miss_rate`.

        Args:
            x: A copy of some prepared test rows: float32, shape (rows, features).
            y: A copy of their true class numbers: int64, shape (rows,).

        Returns:
            Any number of rows of those features, or None if the attack has no target.
        """
        return None
