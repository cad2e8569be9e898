"""What the consortium's commands check and print."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from fedbench.cli import sources
from fedbench.cli.display import dropped, show_results
from fedbench.cli.progress import showing_progress
from fedbench.consortium.coordinator import run_consortium
from fedbench.consortium.flare import require_flare
from fedbench.consortium.join import Desk, check_out, take_part
from fedbench.consortium.journal import MESSAGES, printable
from fedbench.consortium.kits import COORDINATOR, Kit, write_kits
from fedbench.consortium.member import Member
from fedbench.consortium.own_rows import OwnRows
from fedbench.consortium.policy import POLICY, Budget, Policy, write_policies
from fedbench.consortium.rules import SITE_KEYS, STUDY_KEYS
from fedbench.consortium.wire import Keys
from fedbench.core.errors import InputError
from fedbench.core.settings import checked
from fedbench.data.dropping import OF_THE_LABEL
from fedbench.data.settings import Data
from fedbench.runs.execute import Options
from fedbench.study.files import read_overrides

LATER = """\
Then, during a study:
  - for each column, whether it has many values, cases or codes, and whether its rows clear it of being the label;
  - how many rows it has of each class, and how many of them train;
  - for preparation, counts of hashed categories and of ranges of numbers, and each number's sum and sum of squares;
  - for training, sums over its rows: weight updates, histograms of gradients, or a network's moments;
  - each round, summed losses and confusion counts of its validation and test rows, or an autoencoder's counts by score;
  - after each run, never masked: its alarms and misses on validation rows, and by attack on test rows,
    with those rows' confusion counts, summed losses and ten calibration bins.
No row, cell, prediction, calibrator, threshold or error's detail leaves.
docs/consortium.md says what each can reveal."""


def say(text: str) -> None:
    print(printable(text), flush=True)


def found(folder: Path, host: str, port: int, sites: list[str]) -> None:
    write_kits(folder, host, port, sites)
    write_policies(folder, sites)
    say(f"Wrote {len(sites) + 1} kits in {folder}. Each holds a private key: give it to its own party alone.")
    say(f"  Coordinator:  fedbench run sites --consortium {folder / COORDINATOR}")
    say(f"  Each site:    fedbench join {folder / sites[0]} --data FILE --label COLUMN --out FOLDER")


def coordinate(kit: Path, words: list[str], only: str | None, options: Options, unused: Mapping[str, object]) -> int:
    """Returns the exit status."""
    _refuse(unused)
    study = sources.study(words, None, None, only)
    with showing_progress() as bar:
        results = run_consortium(study, Kit.open(kit), replace(options, progress=bar), say)
    show_results(results, bar.has_report)
    return 1 if results.failures or not bar.has_report else 0


def _refuse(flags: Mapping[str, object]) -> None:
    for flag in (flag for flag, value in flags.items() if value):
        fix = "Each site gives it to `fedbench join`." if flag in ("--data", "--label", "--normal") else "Leave it out."
        raise InputError(f"{flag} does not go with --consortium. {fix}")


def own_keys(changes: list[str], label: str | None, normal: list[str]) -> Keys:
    keys = read_overrides(changes)
    data = keys.pop("data", {})
    if keys or not isinstance(data, dict):
        raise InputError(f"join takes only keys of its own data, such as data.rename, not '{min(keys or ['data'])}'.")
    checked(Data, data, "data")
    for key in data.keys() - set(SITE_KEYS):
        why = "The coordinator's study sets it for all sites." if key in STUDY_KEYS else "Leave it out."
        raise InputError(f"data.{key} is not a site's to set. {why}")
    return data | ({"label": label} if label else {}) | ({"normal": normal} if normal else {})


def join_study(folder: Path, data: Path, keys: Keys, out: Path | None, dry_run: bool) -> None:
    kit = Kit.open(folder)
    if kit.is_coordinator:
        raise InputError(f"{folder} is the coordinator's kit. A site joins with its own, such as {kit.sites[0]}.")
    policy = Policy.of(kit)
    if not dry_run:
        if out is None:
            raise InputError("join needs --out, the folder for this site's models, predictions and log.")
        require_flare()
        check_out(out)
    own = OwnRows(kit.name, data, checked(Data, keys | {"protocol": "federated"}, "data"))
    card = own.labelled.card
    say(f"{kit.name}: {len(own.labelled.meta):,} rows of {data}, with the class in '{card.label}'.")
    for line in [*card.notes, *dropped(card.dropped), _demands(kit, policy)]:
        say(line)
    print(*map(printable, _what_leaves(kit, own)), sep="\n", flush=True)
    if out is None or dry_run:
        print(f"{LATER}\nThis was a dry run, and nothing was sent.")
        return
    take_part(kit, policy, Desk(partial(Member, kit, policy, own, keys, out, say), out, say))
    say(f"The study has ended. This site's models are in {out / 'runs'}, and its log is {out / MESSAGES}.")


def _demands(kit: Kit, policy: Policy) -> str:
    demands = [f"{policy.least_sites} sites or more"]
    if policy.secure_sum:
        demands.append("secure sums")
    if policy.epsilon is not None:
        demands.append(f"a total ε of at most {policy.epsilon:g} ({Budget(kit, policy).spent():g} is spent)")
    return f"It demands {', '.join(demands)}: see {kit.folder / POLICY}."


def _what_leaves(kit: Kit, own: OwnRows) -> Iterator[str]:
    offer = own.offer
    yield f"The coordinator at {kit.address} gets these names, and no other text:"
    for column in offer.columns:
        use = f"left out ({why})" if (why := offer.vote.dropped.get(column.name)) else "used"
        if why in OF_THE_LABEL:
            use += ", unless another site's rows clear it. data.drop makes sure"
        yield f"  column '{column.name}': {'text' if column.text else 'numbers'}, {use}"
    for name, rows in own.labelled.card.classes_before.items():
        yield f"  class '{name}': {'normal' if name in offer.normal else 'attack'}, {rows:,} rows"
