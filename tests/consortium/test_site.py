"""What a site does with requests that no coordinator of ours would send, and the commands' own checks."""

import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Study
from fedbench.consortium import wire
from fedbench.consortium.agreement import Offer, agree
from fedbench.consortium.rules import for_consortium, plan_of
from fedbench.consortium.wire import step
from fedbench.core.errors import InputError
from fedbench.data.schema import Column, fixed_encoder
from fedbench.federation.messages import Reply, Request
from tests.consortium.parties import MARKER, NAMES, Parties, desk_of

PLAN = plan_of(for_consortium(Study.load({}), 3)[0].variants["default"])


class Site:
    def __init__(self):
        self.desk = desk_of("north")
        self.ask(step(wire.HELLO, wire.Hello(version=wire.this_version(), study="s", plans={})))
        self.agreement = agree({"north": wire.read(self.ask(step(wire.OPEN, wire.Open(data={}))), Offer)})
        self.ask(step(wire.AGREE, self.agreement))
        self.ask(step(wire.SPLIT, wire.Split(seed=0, masked=False)))

    def ask(self, request):
        return Reply.decode(self.desk.handle(wire.pack(1, [request.encode()])))

    def trouble(self, request):
        reply = self.ask(request)
        assert set(reply.arrays) == {wire.TROUBLE}
        trouble = wire.read(reply, wire.Trouble, wire.TROUBLE)
        return f"{trouble.kind}: {trouble.text}"

    def begin(self, variant="v", **plan):
        self.ask(step(wire.ENCODE, fixed_encoder(list(self.agreement.columns))))
        return step(wire.BEGIN, wire.RunTerms(variant=variant, seed=0, plan=PLAN | plan, training="t"))


@pytest.fixture
def kits(workspace):
    with Parties():
        yield


@pytest.fixture
def site(kits):
    return Site()


def test_a_site_runs_no_code_and_follows_no_path_from_the_network(site):
    Path("mine.py").write_text("open('ran', 'w')\nclass Mine: ...")
    for section in ("model", "strategy", "client", "compression", "poison", "refit", "personal", "partition"):
        assert "only built-in methods" in site.trouble(site.begin(**{section: {"kind": "mine.py:Mine"}}))
    assert "never code" in site.trouble(Request("score", arrays={"type": np.array("custom")}))
    assert "is a path" in site.trouble(site.begin("../elsewhere"))
    assert not Path("ran").exists()


def test_the_coordinator_cannot_choose_the_label_or_a_column_that_the_site_keeps(site):
    assert "data.label is not the coordinator's" in site.trouble(step(wire.OPEN, wire.Open(data={"label": "proto"})))
    prying = site.agreement.model_copy(update={"columns": (Column(name="src_ip", text=True),)})
    assert "does not offer" in site.trouble(step(wire.AGREE, prying))


def test_no_unmasked_sum_and_no_model_of_its_own_can_be_fetched(site):
    assert "demands secure sums" in site.trouble(Request("column counts", arrays={"argument": np.zeros(0, int)}))
    assert "stays with it" in site.trouble(site.begin(strategy={"kind": "local"}))
    site.ask(site.begin())
    assert "0 take part" in site.trouble(Request("train", values={"turn": 1, "client": 0}))


def test_a_malformed_call_is_answered_and_logged_and_the_site_stays(site):
    calls = [b"", b"junk", Reply().encode(), wire.pack(1, [b"junk"]), wire.pack(1, [step(wire.SPLIT).encode()])]
    for call in [*calls, wire.pack(1, [Request("what\n\x1b[2J").encode()])]:
        assert wire.read(Reply.decode(site.desk.handle(call)), wire.Trouble, wire.TROUBLE).kind == "malformed"
    log = Path("at_north/messages.log").read_text()
    assert log.count("a malformed message") == 4 and "what??[2J" in log and not site.desk.ended.is_set()


def test_another_version_is_refused_with_both_named(site):
    hello = step(wire.HELLO, wire.Hello(version="9.9", study="s", plans={}))
    assert f"refused: it has fedbench {wire.this_version()}, and the coordinator 9.9" in site.trouble(hello)
    assert site.desk.ended.is_set() and "coordinator 9.9" in site.desk.problem


def test_a_site_that_restarted_says_so(site):
    site.desk = desk_of("north")
    assert site.trouble(step(wire.SPLIT, wire.Split(seed=0, masked=True))) == "restarted: "


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.assign(rate=np.resize(["low", "high"], len(table))), "'rate' is text at south and num"),
        (lambda table: table.replace({"scan": "Benign", "normal": "OK"}), "'Benign' is normal at some sites"),
    ],
)
def test_sites_that_mean_different_things_do_not_agree(kits, change, words):
    change(pd.read_csv("exports/south.csv")).to_csv("exports/south.csv", index=False)
    normal = {"normal": ["OK"]} if "Benign" in words else {}
    offers = {name: desk_of(name, **(normal if name == "south" else {})).member.own.offer for name in NAMES}
    with pytest.raises(InputError, match=words):
        agree(offers)


def test_cells_cannot_leave_as_names_by_a_slip(kits):
    with pytest.raises(InputError, match="'src_ip' looks like an identifier"):
        desk_of("east", label="src_ip")
    pd.read_csv("exports/north.csv")[["src_ip", "proto", "attack"]].to_csv(
        "exports/north.csv", header=False, index=False
    )
    with pytest.raises(InputError, match="header"):
        desk_of("north", label=Path("exports/north.csv").read_text().split()[0].split(",")[-1])


def test_what_only_a_simulation_can_do_is_left_out_with_its_reason():
    variants = {
        "kept": {},
        "pooled": {"strategy": {"kind": "central"}},
        "simulated": {"partition": {"kind": "iid"}},
        "attacked": {"poison": {"kind": "sign_flip"}},
        "async": {"strategy": {"kind": "fedasync"}},
        "personal": {"personal": {"kind": "ditto"}},
        "global": {"decision": {"calibrate": "platt", "per": "global"}},
    }
    study, left_out = for_consortium(Study.load({"variants": variants}), 3)
    assert list(study.variants) == ["kept"] and len(set(left_out.values())) == 6
    assert study.variants["kept"].masked and study.variants["kept"].data.protocol == "federated"


def test_the_kits_are_private_and_a_dry_run_shows_the_text_that_would_leave(kits, cli):
    made = cli("consortium", "new", "--host", "127.0.0.1", "--port", 8443, "--sites", ",".join(NAMES))
    assert made.status == 0 and {stat.S_IMODE(path.stat().st_mode) for path in Path("new").rglob("*")} == {0o600, 0o700}
    dry = cli("join", "new/north", "--data", "exports/north.csv", "--label", "attack", "--dry-run", "--out", "none")
    assert "column 'src_ip': text, left out (address)" in dry.out and "class 'Benign': normal, 1,100 rows" in dry.out
    assert dry.status == 0 and MARKER not in dry.out and not Path("none").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("join kits/north --data exports/north.csv --out o", "name its class column with --label"),
        ("join kits/coordinator --data exports/north.csv --out o", "is the coordinator's kit"),
        ("join kits/north --data exports/north.csv --label attack", "needs --out"),
        ("join kits/north --data exports/north.csv --label attack --out exports", "did not make it"),
        ("join kits/north data.split=time --data exports/north.csv --out o", "study sets it for all sites"),
        ("run sites --consortium kits/north", "is the kit of the site 'north'"),
        ("run sites --consortium kits/coordinator --label attack", "Each site gives it to `fedbench join`"),
        ("run sites data.drop=[x] --consortium kits/coordinator", "data.drop is not the coordinator's"),
        ("run sites data.split=site --consortium kits/coordinator", "Use random or time"),
        ("run compare --consortium kits/coordinator", "No variant can run in a consortium"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_dialled(kits, cli, words, message):
    done = cli(*words.split())
    assert done.status == 2 and message in done.err and not Path("o").exists()


def test_a_column_may_hold_its_own_name_once_the_site_has_said_that_it_is_a_name(kits):
    rows = pd.read_csv("exports/north.csv")
    rows.assign(error=np.resize(["error", "ok"], len(rows))).to_csv("exports/north.csv", index=False)
    with pytest.raises(InputError, match=r"data\.keep or data\.drop"):
        desk_of("north")
    assert "error" not in desk_of("north", keep=["error"]).member.own.offer.vote.dropped
    assert "error" in desk_of("north", drop=["error"]).member.own.offer.vote.dropped
