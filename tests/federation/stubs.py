"""The round loop over real sites and a real link, with a learner whose steps can be worked by hand."""

import numpy as np

from fedbench.core.classes import BINARY
from fedbench.federation.link import SiteInfo
from fedbench.federation.methods.loop import RoundLoop
from fedbench.federation.plan import Job
from fedbench.federation.rows import Rows
from fedbench.federation.server import Server
from fedbench.federation.site import Site
from fedbench.models.learner import LayerShape
from fedbench.simulation.link import SimulatedLink


class StubLearner:
    def __init__(self, size=1):
        self.size = size

    def layers(self):
        return [LayerShape("all", (self.size,))]

    def initial(self, key):
        return np.zeros(self.size, np.float32)


def round_loop(learner, plan, rows):
    """The loop, whose `link.meter` has the time and bytes, and whose `sites` are there to look into."""
    job, method = Job(plan, 0, 1, BINARY), plan.method()
    vars(job)["learner"] = learner
    sites = [Site(job, method, Rows(None, np.zeros(n, np.int64)), None) for n in rows]
    infos = [SiteInfo(str(k), n) for k, n in enumerate(rows)]
    link = SimulatedLink(infos, [site.answer for site in sites], plan.clock, plan.participation, 0)
    loop = RoundLoop(job, link, method.strategy(job), Server(job, None), method.read_own)
    loop.sites = sites
    return loop
