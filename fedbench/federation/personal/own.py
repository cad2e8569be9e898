"""What fine-tuning and Ditto have in common: each site trains a whole second model, which no strategy sees."""

from fedbench.core.errors import InputError
from fedbench.federation.clients import CLIENTS, uses_torch
from fedbench.federation.extension import Extension
from fedbench.federation.link import Link, ask_each
from fedbench.federation.messages import Request
from fedbench.federation.method import Facts, Models
from fedbench.federation.monitor import check_finite
from fedbench.federation.plan import Job, Plan
from fedbench.models.kinds import MODELS

OWN_MODEL = "own model"  # the task that fetches it, which only a simulation does, to score it


def check_network(plan: Plan) -> None:
    if not MODELS.build(plan.model).has_module:
        raise InputError(
            f"personal.kind={plan.personal['kind']} needs a network, not model.kind={plan.model['kind']}. "
            "For a linear model, use model.kind=mlp with model.hidden=[]."
        )


class OwnModels(Extension):
    model_per_site = True

    def check(self, plan: Plan, facts: Facts) -> None:
        check_network(plan)
        kind = f"personal.kind={plan.personal['kind']}"
        if facts.model_per_site or uses_torch(CLIENTS.build(plan.client)):
            raise InputError(
                f"{kind} trains as the default client does, and would ignore client.kind={plan.client['kind']}. "
                "Keep one of them."
            )
        if plan.privacy.active:
            raise InputError(
                f"privacy would give no guarantee, since {kind} takes steps that ε does not count: "
                "use personal.kind=fedper, or none."
            )


def fetch(job: Job, link: Link, models: Models, round: int) -> Models:
    """A site that has trained no model of its own, for lack of rows or of a turn, uses the shared one."""
    requests = {k: Request(OWN_MODEL, round, counted=False) for k, site in enumerate(link.sites) if site.rows}
    by_site = {}
    for k, reply in ask_each(link, requests).items():
        if reply.arrays:
            check_finite(reply.arrays["weights"], round)
            by_site[link.sites[k].name] = job.model.predictor(*job.shape, reply.arrays["weights"])
    return Models(models.shared, by_site)
