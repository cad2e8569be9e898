"""`data.unseen`: attacks that are taken out of the training and validation rows once all rows are split."""

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints, Mask
from fedbench.core.errors import InputError, suggest
from fedbench.data.dataset import Dataset
from fedbench.data.labels import matching
from fedbench.data.settings import EACH, Data
from fedbench.data.split import TEST, TRAIN
from fedbench.data.wording import listed


def attacks_of(dataset: Dataset) -> list[str]:
    """As the input names them, also where a binary task merges them."""
    if not dataset.classes.normal:
        raise InputError("data.unseen needs the normal class, to tell what an attack is. Name it with --normal.")
    labels = dataset.meta["label"][dataset.meta["y"] >= dataset.classes.normal]
    return list(labels.cat.remove_unused_categories().cat.categories)


def named_attacks(dataset: Dataset, settings: Data) -> list[str]:
    """Those that `data.unseen` names or fits. `each` names none: its turns do."""
    if not settings.unseen or settings.unseen == EACH:
        return []
    attacks, labels, named = attacks_of(dataset), list(dataset.meta["label"].cat.categories), set[str]()
    for pattern in settings.unseen:
        found = matching(pattern, labels)
        if not found:
            after = ", once data.classes is applied" if settings.classes else ""
            raise InputError(
                f"data.unseen names '{pattern}', which fits no class in the column '{dataset.card.label}'{after}. "
                f"{suggest(pattern, attacks)}"
            )
        if normal := [name for name in found if name not in attacks]:
            raise InputError(
                f"data.unseen names '{pattern}', which fits the normal class '{normal[0]}'. Name only attacks, or "
                f"write data.unseen={EACH} to keep out each in turn."
            )
        named.update(found)
    return [name for name in attacks if name in named]


def without_unseen(dataset: Dataset, meta: pd.DataFrame, settings: Data) -> tuple[Mask, pd.DataFrame, list[str]]:
    """Which of the split rows in `meta` stay, those rows with an `unseen` column, and notes on what went.

    Rows go by their label alone. To drop those that only look like an unseen row would let test rows choose.
    """
    names = named_attacks(dataset, settings)
    unseen, part = meta["label"].isin(names).to_numpy(), meta["part"].to_numpy()
    if not _leaves_an_attack(dataset, meta, part, unseen, settings):
        raise InputError(
            f"Without {listed(names, quoted=True)}, which data.unseen keeps out, no attack is left in the training "
            "rows to learn from. Name fewer attacks, or learn from normal rows alone with data.train_on=normal."
        )
    stays = ~unseen | (part == TEST)
    notes = [
        f"data.unseen keeps {np.sum(~stays):,} rows of {listed(names, quoted=True)} out of training and validation."
    ]
    tested = set(meta["label"][part == TEST].unique())
    if settings.split != "site" and (untested := [name for name in names if name not in tested]):
        notes.append(f"This split has no test rows of {listed(untested, quoted=True)} to catch.")
    return stays, meta.assign(unseen=unseen)[stays], notes


def attacks_in_turn(dataset: Dataset, part: Ints, settings: Data) -> list[str]:
    """Those that `each` can measure in this split: they have test rows, and leave another attack to learn from."""
    attacks, label = attacks_of(dataset), dataset.meta["label"]
    if len(attacks) < 2 and settings.train_on != "normal":
        raise InputError(
            f"data.unseen={EACH} needs two or more kinds of attack, so that one is left to learn from, and the column "
            f"'{dataset.card.label}' has only {listed(attacks, quoted=True)}. Give --label a column that names the "
            "kinds, or run only a variant that learns from normal rows, as with --only autoencoder."
        )
    tested = set(label[part == TEST].unique())
    return [
        name
        for name in attacks
        if name in tested and _leaves_an_attack(dataset, dataset.meta, part, (label == name).to_numpy(), settings)
    ]


def _leaves_an_attack(dataset: Dataset, meta: pd.DataFrame, part: Ints, unseen: Mask, settings: Data) -> bool:
    """A model of normal rows needs none."""
    attack = meta["y"].to_numpy() >= dataset.classes.normal
    return settings.train_on == "normal" or bool(np.any(attack & ~unseen & (part == TRAIN)))
