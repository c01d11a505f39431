import shutil

import numpy as np
import pytest

import playshard
from playshard.schemas.recording import Player
from playshard.shards.dataset import Dataset
from tests.shards.sets import SIZE, built
from tests.support import ROOT, make_recording


def check(path):
    dataset = Dataset.open(path)
    rows, splits = dataset.table("index.parquet").to_pylist(), dataset.statistics().splits
    assert splits.keys() == {row["split"] for row in rows}
    for split, channels in splits.items():
        clips = playshard.load(path, split=split)
        values, found = np.concatenate([c["actions"].ravel() for c in clips]), channels["throttle"]
        true = len(values), values.mean(), values.std(), np.mean(np.float64(values) > 0.08)
        assert (found.steps, found.mean, found.std, found.pressed) == pytest.approx(true, 1e-5)
        quantiles = np.percentile(values, range(101), method="inverted_cdf")
        assert found.quantiles == pytest.approx(quantiles, abs=0.004)
    return splits


def test_each_splits_statistics_follow_growth_and_forgetting(tmp_path):
    for n in range(6):
        make_recording(
            tmp_path / "r", f"r{n}", 30 + 20 * n, 30, SIZE, players=[Player(name=f"n{n}")]
        )
        if n in (3, 5):
            splits = check(built(tmp_path / "r", tmp_path / "set", split="1,1,0", clip_frames=64))
    assert len(splits) == 2
    playshard.forget("n5", tmp_path / "set")
    assert check(tmp_path / "set") != splits


def test_an_earlier_releases_dataset_gets_them_when_it_grows(tmp_path):
    dataset = shutil.copytree(ROOT / "tests/formats/1/dataset", tmp_path / "set")
    with pytest.raises(playshard.PlayshardError, match="Run its build again"):
        Dataset.open(dataset).statistics()
    make_recording(tmp_path / "r", "later", 30, people=False)
    playshard.build(tmp_path / "r", dataset, workers=0)
    assert check(dataset)["train"]["throttle"].steps == 50
