"""`sweep`: the variants that it makes, and what is stored about them."""

import time
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Results, Study
from fedbench.core.errors import InputError
from fedbench.results.rerun import stored_study
from fedbench.runs.execute import Options, run_study
from fedbench.study.files import find_study, parse_yaml
from fedbench.study.surprises import surprises
from tests.runs.test_own import HALF
from tests.tables import flows, run

MAJORITY = {"model": {"kind": "majority"}, "strategy": {"kind": "central"}}
SWEPT = {
    "sweep": {"partition.alpha": [0.5, 1]},
    "report": {"baseline": "fedavg"},
    "variants": {"fedavg": {"title": "FedAvg & co"}, "majority": MAJORITY},
}


def names(*arguments, **options):
    return list(Study.load(*arguments, **options).variants)


def cells(folder="out"):
    return Path(folder, "sweep.csv").read_text().splitlines()


def test_a_sweep_is_the_same_variants_written_by_hand_and_shares_their_cache(workspace):
    by_hand = {f"fedavg_alpha{name}": {"partition": {"alpha": alpha}} for name, alpha in [("0p5", 0.5), ("1", 1.0)]}
    written = run({"variants": by_hand | {"majority": MAJORITY}}, out="written")
    swept = run(SWEPT)
    assert (swept.cached, swept.trainings) == (3, 3)
    assert Path("out/results.csv").read_bytes() == Path("written/results.csv").read_bytes()
    assert cells() == [
        "variant,base,partition.alpha",
        "fedavg_alpha0p5,fedavg,0.5",
        "fedavg_alpha1,fedavg,1",
        "majority,majority,",
    ]
    assert swept.sweep["partition.alpha"].tolist()[:2] == [0.5, 1]
    assert swept.titles == {"fedavg_alpha0p5": "FedAvg & co", "fedavg_alpha1": "FedAvg & co", "majority": "majority"}
    assert written.sweep.empty
    assert not Path("written/sweep.csv").exists()


@given(
    alphas=st.lists(st.floats(1e-9, 1e20), min_size=1, max_size=3, unique=True),
    hidden=st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=3), min_size=1, max_size=2, unique_by=tuple),
)
def test_each_point_is_one_variant_whose_name_needs_only_its_own_values(alphas, hidden):
    study = Study.load({"sweep": {"partition.alpha": alphas, "model": {"hidden": hidden}}})
    assert [(s.partition["alpha"], s.model["hidden"]) for s in study.variants.values()] == list(product(alphas, hidden))
    assert not set("".join(study.variants)) & set(".,= /")
    assert names({"sweep": {"partition.alpha": alphas[-1:], "model.hidden": hidden[-1:]}}) == list(study.variants)[-1:]


@pytest.mark.parametrize(
    ("sweep", "crossed"),
    [
        ("partition.alpha=[1]", "fedavg_skewed refit_skewed fedprox_skewed local_skewed trees_skewed trees_tuned"),
        ("rounds=[1]", "dnn fedavg_iid fedavg_skewed refit_skewed fedprox_skewed local_skewed"),
        # dnn sets its own layers, and trees_tuned its own number of trees.
        ("model.hidden=[[8, 4]]", "fedavg_iid fedavg_skewed refit_skewed fedprox_skewed local_skewed"),
        ("model.trees=[3]", "rf lightgbm trees_skewed"),
        ("compression.kind=[topk]", "fedavg_iid fedavg_skewed refit_skewed fedprox_skewed"),
        ("data.log=[false]", " ".join(Study.load("compare").variants)),
    ],
)
def test_only_the_variants_that_read_a_key_are_crossed(sweep, crossed):
    study = Study.load("compare", [f"sweep.{sweep}"])
    assert [swept.base for swept in study.sweep.values()] == crossed.split()
    assert len(study.variants) == 11


def test_a_key_that_a_variant_would_refuse_leaves_it_alone():
    file = {"train": {"class_weight": "none"}, "variants": {"net": {}, "majority": MAJORITY}}
    assert names(file, ["sweep.privacy.clip=[1, null]"]) == ["net_clip1", "net_clip-null", "majority"]


def test_a_swept_kind_decides_which_other_keys_are_read():
    sweep = {"partition.alpha": [0.1, 1], "partition.kind": ["iid", "dirichlet"]}
    assert names({"sweep": sweep}) == [
        "default_partition-iid",
        "default_alpha0p1_partition-dirichlet",
        "default_alpha1_partition-dirichlet",
    ]


def test_a_plug_in_and_its_keys_can_be_swept_from_another_folder(workspace):
    Path("paper").mkdir()
    Path("paper/mine.py").write_text(HALF)
    Path("paper/study.yaml").write_text("sweep: {strategy.kind: [fedavg, 'mine.py:Half'], strategy.share: [1, 2]}")
    study = Study.load("paper/study.yaml")
    assert list(study.variants) == ["default_strategy-fedavg", *(f"default_strategy-Half_share{k}" for k in (1, 2))]
    assert study.sweep["default_strategy-Half_share2"].cells == {"strategy.kind": "mine.py:Half", "strategy.share": "2"}


def test_an_empty_section_sets_nothing():
    file = {"sweep": {"compression": [{}, {"kind": "topk"}]}, "variants": {"a": {"compression": {}}}}
    assert names(file) == ["a_compression-default", "a_compression-topk"]


def test_a_further_point_can_be_written_by_hand():
    assert names(SWEPT, ["variants.fedavg_alpha7.partition.alpha=7"])[-1] == "fedavg_alpha7"
    assert names(SWEPT, ["variants.fedavg_alpha-aware={}"])[-1] == "fedavg_alpha-aware_alpha1"
    assert names(SWEPT, ["sweep.partition.alpha=null", "partition.alpha=7"]) == ["fedavg", "majority"]


def test_a_file_in_a_windows_code_page_is_refused_with_the_remedy(workspace):
    Path("a.yaml").write_text("variants: {a: {title: Föd}}", encoding="cp1252")
    with pytest.raises(InputError, match=r"position 23\. Save it as UTF-8"):
        names("a.yaml")


def test_keys_with_one_last_word_are_told_apart():
    file = {"strategy": {"kind": "fedadam"}, "sweep": {"train.lr": [1], "strategy.lr": [2]}}
    assert names(file) == ["default_train-lr1_strategy-lr2"]


def test_later_layers_replace_and_remove_swept_keys(workspace):
    Path("a.yaml").write_text("sweep: {partition: {alpha: [1, 2]}, rounds: [3]}")
    Path("b.yaml").write_text("extends: a.yaml\nsweep: {partition.alpha: [4]}")
    assert names("b.yaml") == ["default_alpha4_rounds3"]
    assert names("b.yaml", ["sweep.partition.alpha=[5]", "sweep.rounds=null"]) == ["default_alpha5"]
    assert names(Study.load("b.yaml"), ["sweep=null"]) == ["default"]
    with pytest.raises(InputError, match="do not go together"):
        names("b.yaml", ["sweep=null", "sweep.rounds=[1]"])


def copy_of(built_in):
    """As a user's own file, whose sweeps stay sweeps."""
    return parse_yaml(find_study(built_in).read_bytes(), built_in)


@pytest.mark.parametrize(("built_in", "base"), [("leaderboard", "fedavg"), ("intrusion", "sync")])
def test_a_built_in_sweep_is_shorthand_and_leaves_its_bases_name_free(built_in, base):
    plain = Study.load(built_in).variants
    assert plain == Study.load(copy_of(built_in)).variants
    extended = Study.load({"extends": built_in, "variants": {base: {"partition": {"alpha": 3}}}}).variants
    assert extended.pop(base).partition["alpha"] == 3
    assert extended == plain


def test_a_base_stands_for_its_variants_and_one_of_them_can_be_changed():
    changes = ["variants.async.rounds=7", "variants.async_a05.rounds=8", "variants.async_a01.partition.alpha=9"]
    study = Study.load(copy_of("intrusion"), changes, only=["async"])
    assert {name: s.rounds for name, s in study.variants.items()} == {"async_iid": 7, "async_a05": 8, "async_a01": 7}
    assert study.sweep["async_a05"].cells == {"partition": "a05"}
    assert "async_a01" not in study.sweep  # or a figure would show α = 9 as 0.1


def test_a_study_without_variants_keeps_its_own_when_one_point_is_changed():
    study = Study.load({"sweep": {"rounds": [1, 2]}}, ["variants.default_rounds2.train.lr=3"])
    assert {name: s.train.lr for name, s in study.variants.items()} == {"default_rounds1": 0.001, "default_rounds2": 3}


def test_the_studys_sweep_crosses_a_variants_own():
    study = Study.load(copy_of("leaderboard"), ["sweep.rounds=[1, 2]"], only=["local_a05"])
    assert list(study.variants) == ["local_a05_rounds1", "local_a05_rounds2"]
    swept = study.sweep["local_a05_rounds2"]
    assert (swept.base, swept.cells) == ("local", {"partition": "a05", "rounds": "2"})


def test_a_grid_beyond_the_limit_is_refused_before_any_variant_is_built(monkeypatch):
    monkeypatch.setattr("fedbench.study.sweep.Grid._grow", None)
    sweep, start = {key: [*range(1, 1001)] for key in ("rounds", "train.epochs", "partition.clients")}, time.time()
    with pytest.raises(InputError, match=r"up to 2,000,000,000 variants \(1,000 × 1,000 × 1,000 .* limit is 1,000"):
        Study.load(SWEPT | {"sweep": sweep})
    assert time.time() - start < 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sweep=[1]", "must give each key its values"),
        ("sweep.rounds=[]", "one or more values"),
        ("sweep.rounds=5", "one or more values"),
        ("sweep.train.lr=[1, 1.0]", "lists 1 twice"),
        ("sweep.rounds=[0]", "fedavg_alpha0p5_rounds0: rounds is 0"),
        ("sweep.rounds={values: [1, 2], names: [a]}", "as many"),
        ("sweep.rounds={values: [1, 2], names: [a, A]}", "both be called"),
        ("sweep.rounds={values: [1], names: [../a]}", "only letters"),
        (f"sweep.data.label=[{'a' * 80}]", "short names"),
        ("sweep.lr=[1]", "Did you mean 'train.lr'"),
        ("sweep.train.epoch=[1]", "Did you mean 'train.epochs'"),
        ("sweep.partition.client=[1]", "Did you mean 'partition.clients'"),
        ("sweep.seeds=[1, 2]", "Only a variant's settings"),
        ("sweep.partition=[{alpha: 3}]", "sweep.partition.alpha sets too"),
        ("variants.fedavg.partition.alpha=3", "changes no variant: each variant sets its own, as fedavg does"),
        ("variants.fedavg.strategy.kind=central", "changes no variant"),
        ("variants.majority.sweep.rounds=[1]", "variant majority: sweep.rounds changes nothing"),
        ("variants.majority.sweep.model.kind=[mlp]", "both sets and sweeps"),
        ("variants.fedavg_alpha1.sweep.rounds=[1]", "Give that to its base"),
        ("variants.fedavg.title=[a]", "one line"),
        ("partition.alpha=3", r"is swept. To run one value, write 'sweep.partition.alpha=\[3\]'"),
        ("partition.alpha=1", "is swept"),
        ("sweep.partition=null", "removes no swept key.*partition.alpha"),
        ("variants.fedavg_alpha0p2.train.lr=1", "named like a swept variant of 'fedavg'"),
        (r'variants.fedavg.title="$\alpha$-Fed"', "control character"),
        ("variants.fedavg={train.mu: 1}", "nest it: `train: {mu"),
        ("claims=[{says: x, above: 0, terms: [[1, fedavg, all, auc]]}]", "such as 'fedavg_alpha0p5'"),
        ("attribution.variants=[fedavg, majority]", "'fedavg' is swept"),
        ("tune.variant=fedavg", "'fedavg' is swept"),
        ("report.confusion=fedavg", "'fedavg' is swept"),
        ("report.baseline=fedavgg", "Did you mean 'fedavg'"),
        ("report.columns=[macro_f2]", "Did you mean 'macro_f1'"),
    ],
)
def test_mistakes_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        Study.load(SWEPT, [change])


def test_further_values_are_added_and_the_folder_runs_again(workspace):
    run({"variants": {"fedavg_alpha0p5": {"partition": {"alpha": 0.5}}, "majority": MAJORITY}})
    run(SWEPT, only=["fedavg_alpha1"], add=True)
    results = run(SWEPT, {"sweep.partition.alpha": [2], "report": {}}, only=["fedavg"], add=True)
    assert results.sweep.fillna(0).to_numpy().tolist() == [
        ["fedavg_alpha0p5", "fedavg", 0.5],
        ["majority", "majority", 0],
        ["fedavg_alpha1", "fedavg", 1],
        ["fedavg_alpha2", "fedavg", 2],
    ]
    assert not Path("out/earlier").exists()

    again = run_study(stored_study(results), Options(flows(), Path("again"), jobs=1, track=False))
    assert (cells("again"), again.titles) == (cells(), results.titles)
    assert again.manifest["report"]["baseline"] == "fedavg"
    assert len(stored_study(results, only=["fedavg"]).variants) == 3
    assert not stored_study(results, ["partition.alpha=7"], only=["fedavg_alpha1"]).sweep

    other = {"partition": {"kind": "quantity"}, "variants": {"fedavg": {}}}
    with pytest.raises(InputError, match="other swept keys or values"):
        run(other | {"sweep": {"rounds": {"values": [1], "names": ["alpha1"]}}}, {"rounds": None}, add=True)


def test_values_added_with_other_settings_get_a_note_until_they_match(workspace, caplog):
    def notes(alpha, rounds, add=True):
        return run({"sweep": {"partition.alpha": [alpha]}}, {"rounds": rounds}, add=add).manifest["notes"]

    notes(1, rounds=1, add=False)
    (note,) = notes(2, rounds=2)
    assert note.startswith("The variants of default also differ in rounds, so")
    assert note in caplog.text
    assert notes(2, rounds=1) == []


def test_variants_on_different_sources_get_a_note():
    (note,) = surprises(Study.load({"sweep": {"data.source": ["kdd99", "iot23"]}}))
    assert "different data (kdd99, iot23)" in note


def test_a_users_own_file_is_not_taken_for_the_sweep(workspace):
    run(only=["majority"], overrides={"partition.clients": None})
    Path("out/sweep.csv").write_text("variant,baseline,alpha\nmajority,0.5,1\n")
    assert Results("out").sweep.empty
    Path("out/sweep.csv").write_text("variant,base,rounds\r\nmajority,majority,1\r\n", encoding="utf-8-sig")
    assert Results("out").sweep.to_dict("records") == [{"variant": "majority", "base": "majority", "rounds": 1}]
