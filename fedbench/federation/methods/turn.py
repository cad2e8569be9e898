"""A client's turn in a round: from the shared weights to its update."""

from fedbench.core.arrays import Array, Vector
from fedbench.core.seeds import key
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.plan import Job
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.learner import Trained

TRAIN, PRIVATE = "train", "private"  # the second fetches the private layers, so that a simulation can score them


class RoundSite:
    def __init__(self, job: Job, rows: Rows) -> None:
        self.job, self.shard = job, rows.shard(job.plan.train, len(job.classes))
        self.private = job.sharing.private(job.initial)

    def answer(self, request: Request) -> Reply:
        if request.task == PRIVATE:
            return Reply(arrays={"private": self.private})
        sharing, downloaded, correction = self.job.sharing, request.arrays["weights"], request.arrays.get("correction")
        weights = sharing.join(downloaded, self.private)
        trained, arrays = self.train(weights, None if correction is None else sharing.join(correction, 0), request)
        self.private = sharing.private(trained.weights).copy()
        delta = sharing.shared(trained.weights) - downloaded
        return Reply(values={"loss": trained.loss, "steps": trained.steps}, arrays={"delta": delta, **arrays})

    def train(self, weights: Vector, correction: Vector | None, request: Request) -> tuple[Trained, Arrays]:
        """The trained model, and what else the client sends."""
        return self.job.learner.train(weights, self.shard, self.key("train", request), correction), {}

    def replace_rows(self, rows: Rows) -> None:
        """Train on these from now on, and keep all other state."""
        self.shard = rows.shard(self.job.plan.train, len(self.job.classes))

    def key(self, purpose: str, request: Request) -> int:
        return key(self.job.seed, purpose, int(request.values["turn"]), int(request.values["client"]))

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        return self.job.logits(self.job.sharing.join(model["weights"], self.private), rows)
