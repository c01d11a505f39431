import json
import tarfile

import pytest

import playshard
from playshard.errors import UsageError
from playshard.shards.export.mira import Mira
from tests.shards.export.duels import EVERY_NUMBER, FPS, caption_at, decoded

MEMBERS = ["p0.mp4", "p0.jsonl", "p1.mp4", "p1.jsonl", "meta.json"]


def members_of(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


@pytest.mark.parametrize(("part_frames", "shards"), [(8192, 1), (1, 3)])
def test_each_line_has_the_keys_held_after_its_frame(
    duels, tmp_path, monkeypatch, part_frames, shards
):
    monkeypatch.setattr(Mira, "part_frames", part_frames)
    keys = {"buttons": "Space,fire", "channels": "Space=jump"}
    assert len(playshard.export(duels, tmp_path, to="mira", workers=0, **keys).made) == shards
    stored = {data for shard in duels.glob("*.tar") for data in members_of(shard).values()}
    index, seen = json.loads((tmp_path / "index.json").read_text()), []
    assert index["total_samples"] == len(index["entries"]) == 3
    for match in index["entries"]:
        content, total = members_of(tmp_path / match["shard"]), sum(match["chunk_frames"])
        chunks = [f"{match['match_id']}_c{n:05d}" for n in range(len(match["chunk_frames"]))]
        own = [name for name in content if name.startswith(match["match_id"])]
        assert own == [f"{key}.{member}" for key in chunks for member in MEMBERS]
        assert "." not in match["match_id"] and match["n_players"] == 2
        length = {"frames": total, "duration": total / FPS}
        assert match["perspectives"] == [{"player_id": n, "team": n, **length} for n in (0, 1)]
        for player in (1, 0):
            whole = []
            for key, frames in zip(chunks, match["chunk_frames"], strict=True):
                shown, _, _ = decoded(video := content[f"{key}.p{player}.mp4"])
                assert len(shown) == frames and video in stored
                lines = content[f"{key}.p{player}.jsonl"].splitlines()
                held = [["Space"] * (n % 2) + ["fire"] * (n % 3 == 0) for n in shown]
                assert list(map(json.loads, lines)) == [{"keys": keys} for keys in held]
                caption = json.loads(content[f"{key}.meta.json"])["caption"]
                assert caption == caption_at(shown[0] - 1000 * player)
                whole += shown
            assert whole == list(range(whole[0], whole[0] + total))
        seen += whole
    assert sorted(seen) == EVERY_NUMBER


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "steer: MIRA takes only buttons.* --buttons"),
        ({"buttons": "steer"}, "needs the kind button"),
        ({"buttons": "jump", "frames": 5}, "--frames: Mira does not take it"),
        ({"buttons": "jump", "caption": "title"}, "no annotation 'title'"),
    ],
)
def test_what_mira_cannot_take_is_explained(duels, tmp_path, options, said):
    with pytest.raises(UsageError, match=said):
        playshard.export(duels, tmp_path / "out", to="mira", **options)
    assert not (tmp_path / "out").exists()
