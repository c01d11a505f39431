"""One small labeller, trained on a game that scrolls over a texture."""

import json
import shutil
import sys

import cv2
import numpy as np
import onnx
import pytest

import playshard
from playshard.extract.labeller import model_file
from playshard.extract.labeller.scores import f1, r_squared
from playshard.media.writer import h264
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Size
from playshard.shards.labeller_examples import gather_examples
from tests.executors.test_ray import run_trial
from tests.support import make_recording, need_module, write_video

CHANNELS = {"right": "button", "look": "delta", "secret": "button", "unused": "button"}
FPS, DELAY_FRAMES = 30, 2


def play(seed, count, behind_hud=(20, 20, 20)):
    """Frames, and the actions after each. `secret` and `unused` do nothing."""
    chance = np.random.default_rng(seed)
    world = cv2.GaussianBlur(chance.uniform(-400, 650, (256, 256, 3)), (0, 0), 2)
    world = world.clip(0, 255).astype(np.uint8)
    right, secret = np.cumsum(chance.random((2, count)) < 0.2, axis=1) % 2
    look = np.repeat(chance.integers(-3, 4, count), 3)[:count]
    places = np.cumsum(np.vstack([[0, 0], np.column_stack([-look, -2 * right])[:-1]]), axis=0)
    frames = [np.roll(world, place, (0, 1))[:120, :160].copy() for place in places]
    for frame in frames:
        frame[100:] = behind_hud
        cv2.putText(frame, "100 AMMO 75", (4, 116), 0, 0.7, (200, 150, 0), 2)
    return frames, {"right": right, "look": look, "secret": secret}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    need_module("torch").set_num_threads(1)
    folder = tmp_path_factory.mktemp("labeller")
    for seed in range(3):
        frames, actions = play(seed, 110)
        tags = {"game": "scroller", "map": "cellar_of_ada", "player": "ada_lovelace"}
        with playshard.RecordingWriter(folder / "r", CHANNELS, people=False, **tags) as writer:
            for frame in frames:
                writer.add_frame(frame)
            for name, values in actions.items():
                for step, value in enumerate(values[DELAY_FRAMES:]):
                    writer.add_event(step / FPS, name, value)
    playshard.tag(folder / "r", delay=DELAY_FRAMES / FPS)
    result = playshard.labeller_train(folder / "r", folder / "m.onnx", updates=50, workers=0)
    return result, folder / "m.onnx"


def label(frames, model, folder, fps=FPS):
    size = Size(*frames[0].shape[1::-1])
    video = write_video(folder / "v.mp4", frames, fps=fps, encoding=h264(size, 23))
    result = playshard.extract_actions(video, folder / "out", labeller=model, workers=0)
    result.raise_on_failure()
    table = playshard.labels(result.made[0])
    return result.made[0], {name: table[name].to_numpy() for name in table.column_names}


def test_channels_that_the_picture_does_not_show_are_declined(trained):
    result, model = trained
    scores = {score.channel: score for score in result.scores}
    assert (result.made, result.failures, len(result.held_out)) == ([model], [], 1)
    assert scores["right"].score > 0.9 > scores["right"].guess > 0.3
    assert scores["look"].score > 0.9
    assert "does not show" in scores["secret"].declined
    assert "never changes" in scores["unused"].declined
    assert "constant guess" in result.summary and "declined" in result.summary


def test_the_model_names_no_player_map_or_path(trained):
    data = trained[1].read_bytes()
    for secret in ("ada_lovelace", "cellar_of_ada", str(trained[1].parent), "network.py"):
        assert secret.encode() not in data


def test_labels_are_on_the_right_frame_across_chunks_and_need_no_pytorch(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "torch", None)
    frames, truth = play(7, 260)
    made, labels = label(frames, trained[1], tmp_path)
    assert list(labels)[2:] == ["right", "look"] and np.isnan(labels["right"][-1])
    assert f1(labels["right"][:-1] == 1, truth["right"][:-1] == 1) > 0.95
    assert r_squared(labels["look"][:-1], truth["look"][:-1]) > 0.9
    series = RecordingFolder.open(made).log(0)["right"]
    sure = series.confidence > 0.9
    assert sure.mean() > 0.5 and (series.value == truth["right"])[sure].mean() > 0.9
    facts = playshard.info(made)
    assert (facts["labels"], facts["game"], facts["delay"]) == ("model", "scroller", ["exact"])


def test_video_of_twice_the_rate_and_size_between_bars_gets_the_same_actions(trained, tmp_path):
    frames, truth = play(8, 50)
    wide = [np.pad(cv2.resize(frame, (320, 240)), ((0, 0), (52, 52), (0, 0))) for frame in frames]
    _, labels = label([frame for frame in wide for _ in range(2)], trained[1], tmp_path, 2 * FPS)
    assert f1(labels["right"][:-2:2] == 1, truth["right"][:-1] == 1) > 0.9
    assert r_squared(labels["look"][:-2].reshape(-1, 2).sum(axis=1), truth["look"][:-1]) > 0.85


def test_video_of_a_lower_rate_gets_the_sum_of_the_movements(trained, tmp_path):
    frames, truth = play(9, 81)
    _, labels = label(frames[::2], trained[1], tmp_path, FPS / 2)
    assert r_squared(labels["look"][:-1], truth["look"][:-1].reshape(-1, 2).sum(axis=1)) > 0.8
    with pytest.raises(playshard.PlayshardError, match="5 frames a second"):
        label(frames[::6], trained[1], tmp_path, FPS / 6)


def test_another_game_and_a_pause_are_unknown(trained, tmp_path, caplog):
    frames, _ = play(10, 90)
    other = [frame[::-1] for frame in play(11, 30)[0]]
    parts = [frames[:30], other, frames[30:60], [frames[60]] * 40, frames[60:]]
    _, labels = label([frame for part in parts for frame in part], trained[1], tmp_path)
    unknown = np.isnan(labels["right"])
    assert unknown[29:60].all() and unknown[90:130].all()
    assert not unknown[np.r_[:26, 64:82, 138:159]].any()
    assert "do not look like the game" in caplog.text and "stand still" in caplog.text


def test_play_is_known_when_the_hud_is_darker_than_what_lies_behind_it(trained, tmp_path):
    _, labels = label(play(14, 30, behind_hud=(255, 190, 160))[0], trained[1], tmp_path)
    assert not np.isnan(labels["right"][:-1]).any()


@pytest.mark.long
def test_ray_gives_the_labels_of_the_local_pool(trained, tmp_path):
    need_module("ray")
    for seed in (15, 16):
        write_video(tmp_path / f"{seed}.mp4", play(seed, 40)[0], fps=FPS)
    shutil.copy(trained[1], tmp_path / "m.onnx")
    run_trial("labeller", tmp_path)


def test_a_menu_over_the_running_game_is_unknown(trained, tmp_path):
    frames = [cv2.resize(frame, (320, 240)) for frame in play(12, 70)[0]]
    for frame in frames[35:]:
        frame[35:195, 60:260] //= 6
        for line, words in enumerate(["Resume game", "Options", "Load game", "Controls", "Quit"]):
            cv2.putText(frame, words, (90, 62 + 29 * line), 0, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    unknown = np.isnan(label(frames, trained[1], tmp_path)[1]["right"])
    assert unknown[35:].all() and not unknown[:20].any()


def signed(model):
    notes = {note.key: note.value for note in model.metadata_props}
    notes[model_file.CHECKSUM_KEY] = model_file._checksum(model, notes[model_file.DESCRIPTION_KEY])
    onnx.helper.set_model_props(model, notes)
    return model.SerializeToString()


def described(model, **fields):
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | fields)
    return signed(model)


def with_outside_data(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
    return signed(model)


def with_huge_tensor(model):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([10**6] * 2), "sides"))
    model.graph.node.append(onnx.helper.make_node("ConstantOfShape", ["sides"], ["huge"]))
    return signed(model)


def with_failing_node(model):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([9999]), "beyond"))
    model.graph.node.append(onnx.helper.make_node("Gather", ["span", "beyond"], ["lost"]))
    return signed(model)


def with_flipped_bit(model):
    weights = model.graph.initializer[0]
    weights.raw_data = bytes([weights.raw_data[0] ^ 1]) + weights.raw_data[1:]
    return model.SerializeToString()


def one_channel(model):
    return described(model, channels=json.loads(model.metadata_props[0].value)["channels"][:1])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: b"", "no description"),
        (lambda model: b"\x80\x04cos\nsystem\n.", "not an ONNX model"),
        (lambda model: model.SerializeToString()[:5000], "cut off"),
        (lambda model: bytes(model_file.MAX_BYTES + 1), "larger than"),
        (lambda model: described(model, format=99), "newer than"),
        (lambda model: described(model, fps=0), "fps"),
        (with_flipped_bit, "checksum"),
        (with_outside_data, "other files"),
        (with_huge_tensor, "too much memory"),
        (with_failing_node, "cannot be run"),
        (one_channel, "does not fit"),
    ],
)
def test_a_wrong_or_damaged_model_is_refused(trained, tmp_path, spoil, cause):
    (bad := tmp_path / "bad.onnx").write_bytes(spoil(onnx.load(trained[1])))
    with pytest.raises(playshard.PlayshardError, match=cause):
        playshard.extract_actions("v.mp4", tmp_path / "out", labeller=bad)


def test_training_overwrites_no_other_file_and_names_what_is_wrong(tmp_path):
    need_module("torch")
    make_recording(tmp_path / "r", "a", 30, game="one")
    (notes := tmp_path / "notes.txt").write_text("mine")
    for output, options, cause in (
        (notes, {}, "is no labeller"),
        (tmp_path / "m", {"channels": "brake"}, "They all have: throttle"),
        (tmp_path / "m", {}, "too little play"),
    ):
        with pytest.raises(playshard.PlayshardError, match=cause):
            playshard.labeller_train(tmp_path / "r", output, workers=0, **options)
    make_recording(tmp_path / "r", "b", 30, game="two")
    with pytest.raises(playshard.PlayshardError, match="several games"):
        playshard.labeller_train(tmp_path / "r", tmp_path / "m", workers=0)
    assert notes.read_text() == "mine" and not (tmp_path / "m").exists()


def test_lessons_have_no_steps_that_a_build_would_drop(tmp_path):
    frames, actions = play(13, 100)
    frames[40:70] = [np.zeros_like(frames[0])] * 30
    with playshard.RecordingWriter(tmp_path, {"look": "delta"}) as writer:
        for step, frame in enumerate(frames):
            writer.add_frame(frame)
            writer.add_event(step / FPS, "look", actions["look"][step])
    playshard.tag(tmp_path, delay=0)
    (lesson,) = gather_examples([tmp_path], (), 0)[0].examples
    assert not lesson.usable[40:70].any() and lesson.usable[:35].all()
    assert lesson.actions[lesson.usable, 0].tolist() == actions["look"][lesson.usable].tolist()
