"""Sites whose columns, labels and clocks differ."""

import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.data.audit import audit
from fedbench.data.load import load_dataset
from fedbench.data.reading import read_batches
from fedbench.data.renaming import renamed_frame, with_old_names
from fedbench.data.settings import Data
from fedbench.data.sources import Located, Origin
from tests.tables import flows

THEIRS = {"size": "SizeBytes", "proto": "Protocol", "attack": "Category"}
OURS = {theirs: ours for ours, theirs in THEIRS.items()}


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, frame in files.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


def load(folder, **settings):
    return load_dataset(folder, Data(**{"label": "attack", "duplicates": "keep", **settings}), Path(), Origin())


@pytest.fixture
def unlike(tmp_path):
    south = flows(seed=2).rename(columns=THEIRS)
    south["Protocol"] = south["Protocol"].str.upper()
    return write(tmp_path / "unlike", east=flows(), north=flows(seed=1), south=south)


def test_a_site_without_the_label_is_named_and_the_suggested_mapping_joins_it(unlike, tmp_path):
    with pytest.raises(InputError, match="'attack' is missing from 'south'") as refusal:
        load(unlike)
    key = re.search("data.rename='(.*?)'", str(refusal.value))[1]
    rename = Study.load("sites", [f"data.rename={key}"]).variants["alone"].data.rename
    assert rename == OURS
    same = load(write(tmp_path / "same", east=flows(), north=flows(seed=1), south=flows(seed=2)))
    pd.testing.assert_frame_equal(load(unlike, rename=rename).frame, same.frame)
    pd.testing.assert_frame_equal(load(unlike, rename=rename).meta, same.meta)
    assert load(unlike, rename=rename, max_rows=210).card.classes_after["normal"] == pytest.approx(120, abs=2)
    assert audit(Located(unlike, "unlike"), Data(label="attack", rename=rename))["classes"]["normal"] == 1200


def test_a_column_that_a_site_lacks_is_named_with_the_site(unlike):
    (note,) = load(unlike, rename={"category": "attack"}).card.notes
    assert "Missing from 'south': size, proto." in note
    assert "data.rename='{SizeBytes: size, Protocol: proto}'" in note


def test_a_test_file_is_renamed_too(tmp_path):
    write(tmp_path, train=flows(), test=flows(seed=1).rename(columns=THEIRS))
    settings = {"label": "attack", "test": tmp_path / "test.csv"}
    with pytest.raises(InputError, match=r"data\.rename"):
        load_dataset(tmp_path / "train.csv", Data(**settings), tmp_path)
    data = load_dataset(tmp_path / "train.csv", Data(**settings, rename=OURS), tmp_path)
    assert data.frame["size"][data.meta["test"].to_numpy()].tolist() == flows(seed=1)["size"].tolist()


@pytest.mark.parametrize(
    ("rename", "message"),
    [({"SizeByte": "size"}, "Did you mean 'SizeBytes'"), ({"noise": "rate"}, "both 'rate' and 'noise'")],
)
def test_a_mistaken_rename_is_refused(unlike, rename, message):
    with pytest.raises(InputError, match=message):
        load(unlike, rename=rename)


@pytest.mark.parametrize(("word", "normal"), [("Clean", ()), ("OK", ("OK", "normal"))])
def test_two_sites_words_for_normal_are_one_class(tmp_path, word, normal):
    write(tmp_path, north=flows(), south=flows().replace({"normal": word}))
    found = audit(Located(tmp_path, "sites"), Data(label="attack", normal=normal))
    assert (found["classes"], found["accuracy_ceiling"]) == ({"normal": 800, "dos": 400, "scan": 200}, 1)


@pytest.mark.parametrize(("old", "new"), [("normal", "OK"), ("scan", "PortScan")])
def test_a_label_of_one_site_alone_is_named_with_its_mapping(tmp_path, old, new):
    write(tmp_path, east=flows(), north=flows(seed=1), south=flows(seed=2).replace({old: new}))
    (note,) = load(tmp_path).card.notes
    assert "'south'" in note
    assert f"data.classes='{{{new}: {old}}}'" in note
    assert load(tmp_path, classes={new: old}).card.classes_after == {"normal": 1200, "dos": 600, "scan": 300}


def clocked(folder, **times):
    return write(folder, **{name: flows({"normal": 2, "dos": 2}).assign(ts=when) for name, when in times.items()})


def test_a_zone_moves_only_its_sites_times_that_have_none(tmp_path):
    clock = ["2024-01-10 12:00:00", "2024-07-10 12:00:00.5", "2024-07-11T12:00:00Z", "2024-07-12 12:00:00+02:00"]
    clocked(tmp_path, north=clock, south=clock)

    def seconds(zone):
        stamps = map(datetime.fromisoformat, clock)
        return [stamp.replace(tzinfo=stamp.tzinfo or ZoneInfo(zone)).timestamp() for stamp in stamps]

    data = load(tmp_path, timezone={"South": "America/New_York"})
    assert data.meta["time"].tolist() == seconds("UTC") + seconds("America/New_York")
    assert any("count as UTC in 'north'," in note for note in data.card.notes)
    pooled = load_dataset(tmp_path, Data(label="attack", duplicates="keep", timezone="Asia/Tokyo"), tmp_path)
    assert pooled.meta["time"].tolist() == 2 * seconds("Asia/Tokyo")


def test_the_hours_around_a_change_of_clocks(tmp_path):
    clocked(tmp_path, north="2024-11-03 01:30:00", south="2024-03-10 02:30:00")
    data = load(tmp_path, timezone={"north": "America/New_York"})
    assert data.meta["time"].iloc[0] == datetime.fromisoformat("2024-11-03 01:30:00-04:00").timestamp()
    assert any("4 times came twice" in note for note in data.card.notes)
    with pytest.raises(InputError, match="does not exist in America/New_York"):
        load(tmp_path, timezone="America/New_York")
    with pytest.raises(InputError, match="Did you mean 'south'"):
        load(tmp_path, timezone={"suoth": "UTC"})
    with pytest.raises(InputError, match="'New York', which is no time zone"):
        Study.load("sites", ["data.timezone=New York"])


def test_batches_are_renamed_as_a_table_is(unlike):
    batches = read_batches(unlike, with_old_names({"size": "number"}, OURS), size=300)
    sizes = pd.concat(renamed_frame(batch.frame, OURS) for batch in batches)["size"]
    assert sizes.tolist() == pd.concat(flows(seed=seed) for seed in range(3))["size"].tolist()
