"""Which trainings `privacy.secure_sum` masks, and which it must refuse since they need single clients' messages."""

from fedbench.core.errors import InputError
from fedbench.federation.clients import CLIENTS, overrides
from fedbench.federation.method import Facts, Method
from fedbench.federation.plan import Plan
from fedbench.federation.poison import ATTACKS


def is_masked(plan: Plan, method: Method) -> bool:
    """Central and local baselines have no use for the key."""
    return plan.privacy.secure_sum and method.facts(plan).federated


def check_maskable(plan: Plan, method: Method) -> None:
    """`method` is the strategy's own, without extensions, which all work under masks."""
    facts, strategy = method.facts(plan), f"strategy.kind={plan.strategy['kind']}"
    use_means = "use strategy.kind=fedavg, fedavgm or fedadam"
    if facts.asynchronous:
        raise cannot_mask(f"{strategy} is asynchronous, and takes updates as they arrive", use_means)
    if not method.needs_only_sums:
        raise cannot_mask(f"{strategy} is given each client's own update", use_means)
    _check_sections(plan, facts)


def _check_sections(plan: Plan, facts: Facts) -> None:
    if "client" in facts.reads and overrides(CLIENTS.build(plan.client), "send"):
        raise cannot_mask(f"client.kind={plan.client['kind']} sends arrays of its own", "use a client without `send`")
    if "compression" in facts.reads and plan.compression["kind"] != "none":
        fault = f"compression.kind={plan.compression['kind']} makes messages that must be decoded one by one"
        raise cannot_mask(fault, "set compression.kind=none")
    if "label_check" in facts.reads and plan.label_check:
        raise cannot_mask("label_check reads each client's counts of labels", "set label_check=false")
    if "poison" in facts.reads and ATTACKS.build(plan.poison).attack.needs_honest:
        fault = f"poison.kind={plan.poison['kind']} reads the honest clients' updates"
        raise cannot_mask(fault, "use an attack that does not, such as sign_flip or label_flip")


def cannot_mask(fault: str, fix: str) -> InputError:
    return InputError(
        f"privacy.secure_sum shows only the total of all clients, but {fault}: {fix}, or set privacy.secure_sum=false."
    )
