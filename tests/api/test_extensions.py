"""A user's own filter, importer, exporter and gauge."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import playshard as package
from playshard import PlayshardError
from playshard.review.demo import SAMPLE
from tests.support import (
    ROOT,
    build_unpainted,
    files_of,
    make_recording,
    number_of,
    numbered,
    playshard,
    write_video,
)

MINE = """
import json
import numpy as np
import playshard

class Slow(playshard.Filter):
    reason, score_name = "slow", "pace"
    def judge(self, play):
        return playshard.Verdict(play.values("throttle") < 0.0195, play.values("throttle"))

class Pairs(playshard.Importer):
    suffixes = (".pairs",)
    def read(self, log, video, options):
        events = playshard.EventLog({"throttle": "trigger"})
        for seconds, value in json.loads(log.read_text()):
            events.add(seconds, "throttle", value)
        return playshard.Imported(events.action_log(video.times), game="pairs")

class Lines(playshard.Exporter):
    file_name = "{}.txt"
    def write(self, file, number, pages):
        for page in pages:
            np.savetxt(file, page["actions"][:, 0])

class Grey(playshard.Gauge):
    names = ("grey",)
    def read(self, patches):
        return playshard.Reading(patches[0].mean(axis=(1, 2)) / self.spec.white, 1)
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path


@pytest.mark.parametrize("module", ["mine", "mine.py"])
def test_each_kind_is_named_on_the_command_line(home, module):
    for name, count in (("a", 60), ("b", 61)):
        write_video(home / f"{name}.mp4", map(numbered, range(count)))
        (home / f"{name}.pairs").write_text(json.dumps([[i / 30, i / 1000] for i in range(count)]))
    playshard("import", "a.mp4", "b.mp4", "-o", "r", "--importer", f"{module}:Pairs", cwd=home)
    (home / "recipe.toml").write_text('redact = "off"\n[filters]\nfootage = "none"')
    options = ("--recipe", "recipe.toml", "--filter", f"{module}:Slow")
    said = playshard("build", "r", "-o", "set", *options, cwd=home).stderr
    assert "left out: slow" in said
    assert [number_of(clip["frames"][0, 0]) for clip in package.load(home / "set")] == [20, 20]
    pace = pq.read_table(home / "set" / "index.parquet")["pace"].to_pylist()
    assert sorted(pace) == pytest.approx([0.0395, 0.04])
    playshard("export", "set", "--to", f"{module}:Lines", "-o", "out", cwd=home)
    assert sorted(len(np.loadtxt(file)) for file in home.glob("out/*.txt")) == [40, 41]


def test_a_profile_names_a_gauge_but_only_the_user_says_where_its_code_is(home):
    pictures = [numbered(frame) for frame in range(20)]
    for frame, picture in enumerate(pictures):
        picture[:8, :8] = 10 * frame
    write_video(home / "v.mp4", pictures)
    profile = "size = [64, 48]\nmarks = []\n[channels.gas]\nbox = [0, 0, 8, 8]\nwhite = 200\n"
    command = ("extract", "v.mp4", "--hud", "p.toml", "-o", "r")
    for kind in ("mine:Grey", "grey"):
        (home / "p.toml").write_text(f'{profile}gauge = "{kind}"')
        assert "--gauge" in playshard(*command, cwd=home, status=2).stderr
    made = playshard(*command, "--gauge", "mine:Grey", cwd=home).stdout.strip()
    assert package.labels(home / made)["gas"].to_pylist() == pytest.approx(np.arange(20) / 20)


class Early(package.Filter):
    reason = "early"

    def __init__(self, steps):
        self.steps = steps

    def judge(self, play):
        shown = np.array([number_of(frame) for frame in play.frames()])
        assert (play.thumbnails().shape, play.recording.game) == ((len(play), 12, 16), "x")
        return package.Verdict(shown < self.steps)


def test_a_changed_filter_reaches_the_dataset_and_a_missing_one_is_refused(tmp_path):
    make_recording(tmp_path / "r", count=60, game="x")

    def build(*filters):
        return build_unpainted(tmp_path / "r", tmp_path / "set", custom_filters=filters)

    assert build(Early(10)).left_out == {"early": 10}
    before = files_of(tmp_path / "set")
    assert build(Early(10)).ok and files_of(tmp_path / "set") == before
    assert build(Early(30)).left_out == {"early": 30}
    with pytest.raises(PlayshardError, match="other filters"):
        build()
    assert package.verify(tmp_path / "set", workers=0).ok


@pytest.mark.parametrize(
    ("judge", "said"),
    [
        (lambda play: 1 / 0, "ZeroDivisionError.*test_extensions.py, line"),
        (lambda play: package.Verdict(np.zeros(3)), r"shape \[3\] for 20 steps"),
        (lambda play: None, "Return a Verdict"),
        (lambda play: play.actions.fill(0), "read-only"),
    ],
)
def test_a_filters_slip_costs_only_the_recording_that_it_met(tmp_path, judge, said):
    class Faulty(package.Filter):
        reason = "faulty"

        def judge(self, play):
            return judge(play) if len(play) == 20 else package.Verdict(np.zeros(len(play)))

    for count in (20, 30):
        make_recording(tmp_path / "r", f"r{count}", count)
    built = build_unpainted(tmp_path / "r", tmp_path / "set", custom_filters=Faulty)
    assert built.kept == 30
    with pytest.raises(PlayshardError, match=said):
        built.raise_on_failure()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mine", "module:name"),
        ("mine:Fast", "nothing named"),
        ("mine:Lines", "no filter"),
        ("other:X", "cannot be loaded"),
    ],
)
def test_a_wrong_name_is_wrong_use(home, name, said):
    assert said in playshard("build", "r", "-o", "set", "--filter", name, cwd=home, status=2).stderr


@pytest.mark.long
def test_the_example_of_thirty_lines_runs_as_a_plain_script(tmp_path):
    script = ROOT / "examples" / "extend.py"
    assert len(script.read_text().splitlines()) <= 30
    shutil.copy(SAMPLE / "aalborg_p1.mp4", tmp_path / "race.mp4")
    subprocess.run([sys.executable, script, "race.mp4"], cwd=tmp_path, check=True)
    assert package.info(tmp_path / "dataset")["left_out"]["braking"] > 0
    exported = [np.load(file) for file in tmp_path.glob("arrays/*.npz")]
    assert exported and all(piece["actions"][:, 0, 1].max() <= 0.5 for piece in exported)
