"""Video with no actions makes a dataset with no channels, unless other recordings have some."""

import pytest

import playshard
from playshard.errors import UsageError
from playshard.schemas.recording import Player
from tests.support import files_of, make_recording, number_of

QUICK = {"workers": 0, "redact": "off", "codec": "lossless"}


def video(root, name, **fields):
    players = [Player(name=name)]
    return make_recording(root, name, 40, channels=[], players=players, **fields).path


def test_it_builds_grows_loads_and_forgets(tmp_path):
    ada, bob, dataset = video(tmp_path / "r", "ada"), video(tmp_path / "r", "bob"), tmp_path / "d"
    playshard.build(ada, dataset, **QUICK).raise_on_failure()
    grown = playshard.build(bob, dataset, **QUICK)
    fresh = playshard.build(tmp_path / "r", tmp_path / "fresh", **QUICK)
    assert grown.kept == 80 and not grown.left_out and not grown.manifest.channels
    assert grown.manifest.totals == fresh.manifest.totals
    playshard.verify(dataset, workers=0).raise_on_failure()
    assert playshard.info(dataset)["channels"] == {}
    assert "without actions" in (dataset / "README.md").read_text()
    assert playshard.write_report(dataset, tmp_path / "report.html").made

    for sample in playshard.load(dataset, window=8):
        assert sample["actions"].shape == sample["confidence"].shape == (8, 1, 0)
        assert number_of(sample["frames"][3, 0]) == sample["offset"] + 3
    for to in ("wham", "mira"):
        with pytest.raises(UsageError, match="has no actions"):
            playshard.export(dataset, tmp_path / "export", to=to)
    for to in ("lerobot", "clips"):
        assert playshard.export(dataset, tmp_path / to, to=to, workers=0).frames == 80
    assert playshard.forget("ada", dataset).removed == 1
    assert playshard.build(tmp_path / "r", dataset, **QUICK).kept == 40


def test_no_filter_takes_it_for_idle_or_its_delay_for_unknown(tmp_path):
    path = video(tmp_path, "ada", people=True, source="import")
    built = playshard.build(path, tmp_path / "d", filters={"idle_seconds": 0.1}, **QUICK)
    assert "idle" not in built.left_out and built.kept and not built.unknown_delay


def test_it_is_left_out_beside_recordings_with_actions(tmp_path):
    plain, labelled = video(tmp_path / "r", "ada"), make_recording(tmp_path / "r", count=30).path
    together = playshard.build(tmp_path / "r", tmp_path / "a", **QUICK)
    playshard.build(labelled, tmp_path / "b", **QUICK)
    later = playshard.build(plain, tmp_path / "b", **QUICK)
    assert together.left_out == later.left_out == {"no actions": 40}

    playshard.build(plain, tmp_path / "c", **QUICK)
    before = files_of(tmp_path / "c")
    with pytest.raises(UsageError, match=r"it has actions.*--replace"):
        playshard.build(labelled, tmp_path / "c", **QUICK)
    assert files_of(tmp_path / "c") == before
