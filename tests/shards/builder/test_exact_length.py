import playshard
from tests.shards.sets import numbers, record_plays
from tests.support import build_unpainted, make_recording


def test_every_clip_has_the_exact_length_and_the_build_counts_the_rest(tmp_path):
    record_plays(tmp_path / "in")  # 47, 30, 8 and 25 frames
    built = build_unpainted(tmp_path / "in", tmp_path / "set", clip_frames=13, exact_length=True)
    assert built.left_out == {"not a full clip": 8 + 4 + 8 + 12}
    clips = sorted(map(numbers, playshard.load(tmp_path / "set")))
    assert clips == [list(range(start, start + 13)) for start in (0, 0, 0, 13, 13, 26)]
    assert len(playshard.load(tmp_path / "set", window=39)) == 1


def test_a_length_that_nothing_fills_is_named_as_the_cause(tmp_path):
    make_recording(tmp_path / "in", count=20, people=False)
    built = build_unpainted(tmp_path / "in", tmp_path / "set", clip_frames=77, exact_length=True)
    assert not built.ok and built.left_out == {"not a full clip": 20}
