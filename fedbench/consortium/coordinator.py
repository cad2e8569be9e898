"""`fedbench run --consortium`: a study over the network, which goes on where it was if a site is lost and returns."""

import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from fedbench.consortium.counts import metrics_from
from fedbench.consortium.kits import Kit
from fedbench.consortium.members import Members, StudyStoppedError
from fedbench.consortium.network import Hub, SiteLostError
from fedbench.consortium.policy import Policy
from fedbench.consortium.rules import for_consortium
from fedbench.consortium.session import Session, SitesData, job_for, training_key
from fedbench.core.errors import DivergedError, InputError, blaming
from fedbench.evaluation.curves import to_target
from fedbench.evaluation.decision import Decider
from fedbench.federation.secure_link import check_site_count
from fedbench.results.detector import Detector
from fedbench.results.folder import staged
from fedbench.results.folds import Contribution
from fedbench.results.results import Results
from fedbench.results.run_folder import Identity
from fedbench.results.writer import RunKey, Writer
from fedbench.runs.cache import Cache, versions
from fedbench.runs.checks import check_classes
from fedbench.runs.execute import Options, try_to_publish, try_to_report
from fedbench.runs.scoring import without_probabilities
from fedbench.study.settings import Settings
from fedbench.study.study import Study

MOST_LOSSES = 10  # during one run, after which waiting for the site is of no use


def run_consortium(study: Study, kit: Kit, options: Options, say: Callable[[str], None]) -> Results:
    study, left_out = for_consortium(study, len(kit.sites))
    _check_sites(study, len(kit.sites))
    hub, folder = Hub(kit, say), options.out or Path("results", study.name, "consortium")
    members = Members(hub, kit.sites, Policy.of(kit).wait_minutes, say)
    secure = all(each.privacy.secure_sum for each in study.variants.values() if each.facts.federated)
    with staged(folder) as staging, threadpool_limits(1):
        about = {"sites": list(kit.sites), "secure_sum": secure, "left_out": left_out}
        runs = Runs(study, members, Writer(staging, study, consortium=about), options)
        try:
            with hub:
                say(f"Listening at {kit.address}.")
                runs.run_all()
        finally:
            members.close()
        runs.writer.finish({name: runs.first_data[name] for name in study.variants})
        try_to_report(Results(staging), options.progress)
    results = Results(folder, runs.cached, len(runs.done))
    if options.track:
        try_to_publish(results)
    return results


def _check_sites(study: Study, sites: int) -> None:
    for name, settings in study.variants.items():
        with blaming(f"variant {name}"):
            settings.method().check_cohort(sites)
            if settings.masked:
                check_site_count(sites)


class Runs:
    def __init__(self, study: Study, members: Members, writer: Writer, options: Options) -> None:
        self.study, self.members, self.writer, self.options = study, members, writer, options
        self.done: dict[RunKey, str] = {}  # with the fingerprint of the rows that it had
        self.first_data: dict[str, SitesData] = {}
        self.cached = self.losses = 0

    def run_all(self) -> None:
        """The sites are told how it ended, unless this process is killed or interrupted: then they wait for it."""
        try:
            while not self._attempt():
                self.losses += 1
        except (InputError, StudyStoppedError) as error:
            self.members.part(error.for_sites if isinstance(error, StudyStoppedError) else str(error))
            raise InputError(str(error)) from None
        self.members.part(None)

    def _attempt(self) -> bool:
        self.options.progress.count("Waiting for the sites", len(self.done), self._total)
        self.members.gather()
        try:
            session = Session(self.members, self.study, Cache())
            runs = [(variant, seed) for seed in self.study.seeds for variant in self.study.variants]
            session.check_cost([run for run in runs if run not in self.done], self.options.fresh)
            for variant, seed in runs:
                self._run(session, variant, seed)
        except SiteLostError as lost:
            if self.losses >= MOST_LOSSES:
                raise StudyStoppedError(f"{lost}, after {MOST_LOSSES} such losses in one run. See its log.") from None
            self.members.say(f"{lost}. Finished trainings are kept, and the one under way will start again.")
            return False
        return True

    @property
    def _total(self) -> int:
        return len(self.study.seeds) * len(self.study.variants)

    def _run(self, session: Session, variant: str, seed: int) -> None:
        settings = self.study.variants[variant]
        data = session.data(settings, seed)
        if (variant, seed) in self.done:
            if self.done[variant, seed] != data.fingerprint:
                raise StudyStoppedError("A site came back with other rows, so the runs would not compare. Start again.")
            return
        with blaming(f"variant {variant}"):
            check_classes(settings, data.classes)
            if settings.facts.federated:
                settings.method().check_job(job_for(settings, seed, data))
        self.options.progress.count(f"{variant}, seed {seed}", len(self.done), self._total)
        try:
            self._record(session, variant, settings, seed, data)
        except (InputError, DivergedError) as error:
            self.writer.failures[variant, seed] = str(error)
            self.members.say(f"{variant}, seed {seed}, failed: {error}")
        self.done[variant, seed], self.losses = data.fingerprint, 0
        self.first_data.setdefault(variant, data)

    def _record(self, session: Session, variant: str, settings: Settings, seed: int, data: SitesData) -> None:
        start = time.monotonic()
        training, cached = session.train(variant, settings, seed, data, self.options.fresh)
        metrics = metrics_from(session.counts(variant, settings, seed, data, training.models), data.classes)
        extras = [without_probabilities(settings, metrics), training.totals]
        if settings.facts.federated:
            extras.append({"all": to_target(training.history, self.study.header.target_accuracy)})
        for scope, own in (item for extra in extras for item in extra.items()):
            metrics.setdefault(scope, {}).update(own)
        timings = training.timings or {"train_seconds": time.monotonic() - start}
        run = Identity(variant, seed, None, settings, training.facts, training_key(settings, seed, data), versions())
        detector = None
        if training.models.shared and data.encoder:  # with no site's calibrator or threshold
            parts = data.encoder, data.classes, self.members.names, [training.models.shared], [Decider()]
            detector = Detector(*parts, sites=[], optional=[], header=True, decimal=None)
        self.writer.add_counted(run, data, detector, Contribution(metrics, training.history, timings, None))
        self.cached += cached
        self.members.say(f"Finished {variant}, seed {seed}.")
