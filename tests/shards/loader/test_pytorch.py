import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import playshard
from tests.shards.sets import built_in_shards, documented, names, names_in
from tests.support import ROOT, need_module

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:'set_vital'")


@pytest.fixture
def loaders():
    need_module("torch")
    return need_module("torch.utils.data")


@pytest.fixture
def stateful():
    need_module("torchdata")
    return need_module("torchdata.stateful_dataloader").StatefulDataLoader


def test_batches_collate_and_lasting_workers_follow_epoch_and_window(dataset, loaders):
    data = playshard.load(dataset, 4, shuffle=True)
    batches = loaders.DataLoader(data, batch_size=5, num_workers=2, persistent_workers=True)
    first = list(batches)
    assert first[0]["frames"].shape == (5, 4, 1, 16, 32, 3)
    assert {name for batch in first for name in batch["json"]["map"]} == {"", "Alps", "Coast"}
    data.set_epoch(1)
    second = names_in(batches)
    assert second != names_in(first)
    assert sorted(second) == sorted(names_in(first)) == sorted(names(data))
    data.set_window([0, 10, 20], 1)
    assert sorted(names_in(batches)) == sorted(names(playshard.load(dataset, 21, 1)))


@pytest.mark.parametrize(("workers", "lasting"), [(0, False), (1, False), (2, True), (3, False)])
def test_a_stateful_loader_resumes_exactly_and_goes_on(dataset, stateful, workers, lasting):
    def job(epoch, window):
        data = playshard.load(dataset, window, 3, shuffle=True, rank=1, world_size=2)
        data.set_epoch(epoch)
        return data, stateful(data, 3, num_workers=workers, persistent_workers=lasting)

    _, batches = job(1, 4)
    whole, states = zip(*((batch, batches.state_dict()) for batch in batches), strict=True)
    ended, following = batches.state_dict(), names_in(job(2, 6)[1])
    for stop in (1, len(whole) - 1, len(whole)):
        data, resumed = job(1, 4)
        resumed.load_state_dict(states[stop - 1])
        assert names_in(resumed) == names_in(whole[stop:])
    data.set_epoch(2)
    data.set_window(6, 3)
    assert names_in(resumed) == following

    _, resumed = job(2, 6)
    resumed.load_state_dict(ended)
    assert names_in(resumed) == following


def test_the_documented_loop_resumes_from_its_checkpoint(dataset, stateful, tmp_path, monkeypatch):
    torch = need_module("torch")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(dataset, "dataset")

    def run(checkpoint):
        steps = []

        def train_step(batch):
            steps.append(batch["index"].tolist())

        def save(state):
            torch.save(state, f"{len(steps)}.pt")

        scope = {"checkpoint": checkpoint, "train_step": train_step, "save": save, "epochs": 3}
        exec(documented("loading.md", "With PyTorch"), scope)
        return steps

    whole = run(None)
    assert len(whole) > 6
    assert run(torch.load("5.pt")) == whole[5:]


def test_a_worker_names_a_damaged_shard(dataset, loaders, tmp_path):
    shard = shutil.copytree(dataset, tmp_path / "set") / "train-000001.tar"
    shard.write_bytes(shard.read_bytes()[:3000])
    with pytest.raises(Exception, match=r"train-000001\.tar: the shard is cut short"):
        list(loaders.DataLoader(playshard.load(shard.parent, 4), num_workers=1))


@pytest.mark.long
def test_two_gloo_ranks_train_two_epochs_on_one_shard_and_on_three(plays, loaders, tmp_path):
    one, three = tmp_path / "one", built_in_shards(plays, tmp_path, 3)
    assert len(list(one.glob("*.tar"))) == 1
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-m", "tests.shards.loader.ddp_job"]
    how = {"cwd": ROOT, "env": os.environ | loopback, "stdout": subprocess.PIPE}
    ranks = [subprocess.Popen([*command, rank, tmp_path, one, three], **how) for rank in "01"]
    try:
        seen = [json.loads(rank.communicate(timeout=600)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    total = playshard.load(one, 5, 2).total
    for first, second in zip(*seen, strict=True):
        assert len(first) == len(second) == total // 2
        assert len({*first, *second}) == 2 * len(first)
    assert len(seen[0]) == 4
    assert set(seen[0][0]) != set(seen[0][1])
    assert set(seen[0][2]) != set(seen[0][3])


@pytest.mark.long
def test_the_example_learns_and_saves_a_rollout(loaders, tmp_path, monkeypatch):
    need_module("vizdoom")
    monkeypatch.syspath_prepend(ROOT / "examples")
    example = need_module("world_model")
    monkeypatch.setattr(example, "FRAMES", {"train": 500, "held-out": 200})
    torch = need_module("torch")
    torch.set_num_threads(1)
    example.make_data(tmp_path)
    model = example.train(tmp_path / "train", "true", 0, 150)
    true, shuffled = (
        example.held_out_error(model, tmp_path / "held-out", labels)
        for labels in ("true", "shuffled")
    )
    assert true < 0.9 * shuffled
    example.save_rollout(model, tmp_path / "held-out", tmp_path / "rollout.gif")
    with Image.open(tmp_path / "rollout.gif") as gif:
        assert (gif.size, gif.n_frames > 16) == ((512, 192), True)
