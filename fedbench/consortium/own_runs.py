"""A site's `--out`: a run folder for each variant and seed, with its own calibrator, threshold and predictions."""

import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.consortium import counts
from fedbench.consortium.wire import RunTerms
from fedbench.core.errors import InputError
from fedbench.core.files import scratch_folder
from fedbench.data.prepare import Prepared
from fedbench.evaluation.decision import Decider, fit_decider
from fedbench.models.base import Predictor
from fedbench.partition import Partition
from fedbench.results.detector import Detector
from fedbench.results.folder import EARLIER
from fedbench.results.ledger import hash_files
from fedbench.results.run_folder import Identity, Scored, write_run
from fedbench.results.stored import read_shared_predictor, read_training_hash, run_path
from fedbench.runs.cache import versions
from fedbench.study.settings import Settings


def kept_model(out: Path, terms: RunTerms) -> Predictor | None:
    """What the site trained alone, if it finished that before a restart."""
    folder = run_path(out, terms.variant, terms.seed)
    try:
        return read_shared_predictor(folder) if read_training_hash(folder) == terms.training else None
    except InputError:
        return None


def finish_run(
    out: Path, site: str, terms: RunTerms, settings: Settings, data: Prepared, predictor: Predictor
) -> counts.Counts:
    """Decide on the site's validation rows, score its test rows, and keep all but the counts."""
    who = pd.DataFrame({"client": pd.Categorical.from_codes(np.zeros(len(data.y), int), [site])})
    decider, rows = Decider(), data.validation
    if settings.decision.is_fitted:
        # All its rows are its own, so the model needs no --client.
        by_class = "class" if settings.decision.threshold_per == "class" else None
        decision = settings.decision.model_copy(update={"per": "global", "threshold_per": by_class})
        logits = predictor.logits(data.x[rows])
        decider = fit_decider(decision, logits, data.y[rows], who.iloc[rows], data.classes, terms.seed)
    own = settings.data
    reading = data.card.header, own.decimal, own.charset, own.delimiter, own.rename
    detector = Detector(data.encoder, data.classes, (site,), [predictor], [decider], [], data.card.optional, *reading)
    on_validation, on_test = (detector.score(data.x[part], who.iloc[part]) for part in (rows, data.test))
    identity = Identity(terms.variant, terms.seed, None, settings, settings.facts, terms.training, versions())
    with scratch_folder(out) as scratch:
        partition = Partition(np.zeros(len(data.y), np.int64), (site,))
        write_run(scratch / "run", identity, data, partition, Scored(detector, on_test, {}, [], {}))
        _put_in_place(scratch / "run", out, terms)
    return counts.count(site, data, on_validation, on_test)


def _put_in_place(new: Path, out: Path, terms: RunTerms) -> None:
    """Another run of that name is set aside, not lost."""
    folder = run_path(out, terms.variant, terms.seed)
    if folder.exists():
        if hash_files(folder, ["."]) == hash_files(new, ["."]):
            return
        places = (run_path(out / EARLIER / str(n), terms.variant, terms.seed) for n in count(1))
        aside = next(place for place in places if not place.exists())
        aside.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, aside)
    folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(new, folder)
