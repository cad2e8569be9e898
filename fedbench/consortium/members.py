"""The coordinator's calls to all sites, and what it makes of their troubles."""

import secrets
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait

from fedbench.consortium import wire
from fedbench.consortium.journal import ERRORS, printable
from fedbench.consortium.network import Hub, SiteLostError
from fedbench.consortium.wire import S
from fedbench.core.errors import DivergedError, InputError
from fedbench.data.wording import listed
from fedbench.federation.messages import MalformedError, Reply, Request
from fedbench.federation.set_aside import diverged

LOOK_SECONDS, PARTING_SECONDS = 0.1, 5.0


class SiteFailedError(InputError):
    """A site could not answer, or sent nonsense. In a training, that fails the one run."""


class StudyStoppedError(Exception):
    """No run can go on. The text says why, and `for_sites` as much as the other sites may know."""

    def __init__(self, why: str, for_sites: str | None = None) -> None:
        super().__init__(why)
        self.for_sites = for_sites or why


class Members:
    """Each site has a thread, so that all work at once, and each gets its calls in order."""

    def __init__(self, hub: Hub, names: tuple[str, ...], minutes: float, say: Callable[[str], None]) -> None:
        self.hub, self.names, self.minutes, self.say = hub, names, minutes, say
        self.threads = {name: ThreadPoolExecutor(1, f"site {name}") for name in names}
        self.session = 0

    def gather(self) -> None:
        """Wait for every site, and begin a session. A site that restarts is no longer in it, and says so."""
        start, told = time.monotonic(), list[str]()
        while missing := [name for name in self.names if name not in self.hub.connected()]:
            if time.monotonic() - start > 60 * self.minutes:
                raise StudyStoppedError(
                    f"{listed(missing, 100)} stayed away for {self.minutes:g} minutes (wait_minutes in the kit's "
                    "policy). Finished trainings are kept, so the same commands go on."
                )
            if missing != told:
                self.say(f"Waiting for {listed(told := missing, 20)}.")
            time.sleep(LOOK_SECONDS)
        self.session = secrets.randbits(52)

    def start(self, name: str, requests: list[bytes], round: int = 0) -> Future[Reply]:
        return self.threads[name].submit(self._call, name, wire.pack(self.session, requests), round)

    def ask(self, request: Request) -> dict[str, Reply]:
        encoded = request.encode()
        return dict(zip(self.names, replies_of([self.start(name, [encoded]) for name in self.names]), strict=True))

    def ask_for(self, form: type[S], request: Request) -> dict[str, S]:
        found = {}
        for name, reply in self.ask(request).items():
            try:
                found[name] = wire.read(reply, form)
            except MalformedError as fault:
                raise SiteFailedError(f"The reply of {name} {fault}") from None
        return found

    def part(self, problem: str | None) -> None:
        """Tell every site that is there to end. One that is busy hears it next, but is not waited for long."""
        encoded = wire.step(wire.END, wire.End(problem=problem)).encode()
        wait([self.start(name, [encoded]) for name in self.hub.connected()], PARTING_SECONDS)

    def close(self) -> None:
        """After the hub, whose closing ends the open calls."""
        for thread in self.threads.values():
            thread.shutdown(cancel_futures=True)

    def _call(self, name: str, call: bytes, round: int) -> Reply:
        start = time.monotonic()
        try:
            reply = Reply.decode(self.hub.call(name, call, 60 * self.minutes))
            if wire.TROUBLE not in reply.arrays:
                return reply
            raise _error(name, wire.read(reply, wire.Trouble, wire.TROUBLE), round)
        except MalformedError as fault:
            raise SiteFailedError(f"The reply of {name} {str(fault).removesuffix('.')}.") from None
        except SiteLostError as lost:
            if time.monotonic() - start < 60 * self.minutes:
                raise
            raise StudyStoppedError(f"{lost}. If it needs longer, raise wait_minutes in the kit's policy.") from None


def replies_of(calls: Iterable[Future[Reply]]) -> list[Reply]:
    """In order. The first error is raised at once, without waiting for sites that are still at work."""
    calls = list(calls)
    wait(calls, return_when=FIRST_EXCEPTION)
    for call in calls:
        if call.done() and (error := call.exception()):
            raise error
    return [call.result() for call in calls]


def _error(name: str, trouble: wire.Trouble, round: int) -> Exception:
    text = printable(trouble.text)
    errors: dict[str, Exception] = {
        "restarted": SiteLostError(name, "was restarted"),
        "refused": StudyStoppedError(f"{name} refused the study: {text}", f"{name} refused it."),
        "malformed": SiteFailedError(f"{name} could not read a request. Its {ERRORS} may say why."),
        "diverged": diverged(round) if round else DivergedError(f"Training diverged at {name}. Lower train.lr."),
        "failed": SiteFailedError(f"{name} had an error. {text or f'The details stay there, in its {ERRORS}.'}"),
    }
    return errors[trouble.kind]
