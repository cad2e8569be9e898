"""Rounds with a robust strategy."""

from fedbench.core.errors import InputError
from fedbench.federation.link import Link
from fedbench.federation.method import Models
from fedbench.federation.methods.rounds import InRounds
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.robust.base import Robust
from fedbench.federation.rows import Rows


class Defended(InRounds):
    built: Robust

    def check(self, plan: Plan) -> None:
        super().check(plan)
        self.built.check(plan)

    def check_cohort(self, cohort: int) -> None:
        self.built.check_cohort(cohort)

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        self.check_cohort(link.cohort)
        models = super().serve(job, link, monitor, trusted)
        if not self.built.rounds_used:
            fewest, formula = self.built.fewest(self.built.hostile)
            raise InputError(
                f"No round had the {formula} = {fewest} updates that the strategy needs, so nothing was trained. "
                "Lower strategy.hostile or participation.dropout."
            )
        link.set_aside.rounds_skipped = job.plan.rounds - self.built.rounds_used
        return models
