"""Mods: small steps on a site's rows or messages, which compose."""

from fedbench.evaluation.metrics import Metrics
from fedbench.federation.messages import Reply, Request
from fedbench.federation.rows import Rows


class Mod:
    """Each site has its own, which may keep state. A mod overrides the steps that it needs.

    A reply passes through a site's mods in their order, and a request in the reverse.
    """

    def on_rows(self, rows: Rows) -> Rows:
        """Called before any training, and again if an attack on rows starts later."""
        return rows

    def on_request(self, request: Request) -> Request:
        return request

    def on_reply(self, reply: Reply) -> Reply:
        return reply

    def measured(self) -> Metrics:
        """What it adds to the site's results, once the training has ended."""
        return {}
