"""The docs' commands and snippets, run as a reader would, on files with the names they use."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest.mock import create_autospec

import pytest
import typer

import playshard as package
from playshard.cli import app
from playshard.schemas.profile import Profile
from playshard.schemas.recipe import Filters, Recipe
from playshard.settings import read_settings
from tests.openttd import openttd_recording
from tests.racing import answers, video
from tests.support import ROOT, UNPAINTED, ffmpeg, need_module, need_program, playshard

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
# Other tests run these pages, with the devices and data that they need.
RUN_ELSEWHERE = {"cameras.md", "export.md", "loading.md", "pointer.md", "play.md", "train.md"}
QUICKLY = ("-preset", "ultrafast", "-crf", 14)


def blocks(page, language, runnable=False):
    found = re.findall(rf"(<!-- not run.*\n)?```{language}\n((?s:.*?))```", page.read_text("utf-8"))
    return [code for note, code in found if not (runnable and note)]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def files_for(page, folder):
    """Only learning a HUD and syncing need more than the first frames of a race."""
    frames = 200 if page.name == "hud.md" else 60
    folder.mkdir()
    for name, sample in {"race": "corkscrew", "p1": "aalborg_p1", "p2": "aalborg_p2"}.items():
        ffmpeg("-i", video(sample), "-frames:v", frames, *QUICKLY, folder / f"{name}.mp4")
    header, *rows = answers("corkscrew", "truth").read_text().splitlines()
    (folder / "race.csv").write_text("\n".join([header, *rows[:frames]]))
    (folder / "Videos" / "torcs" / "aalborg").mkdir(parents=True)
    shutil.copy(folder / "p1.mp4", folder / "Videos" / "torcs" / "aalborg" / "ada_1.mp4")
    return folder


@pytest.mark.long
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in RUN_ELSEWHERE and blocks(page, "sh", True)],
    ids=name_of,
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    script = "".join(blocks(page, "sh", runnable=True))
    if "gym:" in script:
        need_module("gymnasium")
    monkeypatch.chdir(files_for(page, tmp_path / "home"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(Path.cwd()), "PATH": path}
    done = subprocess.run(
        [need_program("bash"), "-ec", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    if page.parent.name == "guides":
        exec("".join(blocks(page, "python")), {})


@pytest.mark.long
def test_the_guides_lead_from_a_recorded_shooter_to_a_training_loop(footage, tmp_path, monkeypatch):
    need_module("torch")
    play, train = DOCS / "guides" / "play.md", DOCS / "guides" / "train.md"
    shutil.copytree(footage / "shooter" / "flicks", tmp_path / "played")
    monkeypatch.chdir(tmp_path)
    for command in blocks(play, "sh", runnable=True) + blocks(train, "sh", runnable=True):
        playshard(*command.split()[1:])
    exec("".join(blocks(train, "python")), scope := {})
    assert "mouse_dx" in scope["data"].channels and scope["frames"].shape[1:] == (4, 3, 240, 320)
    assert scope["loss"].isfinite() and Path("lerobot/meta/info.json").exists()
    Path("dataset").rename("mix")
    exec(blocks(ROOT / "README.md", "python")[0], scope)
    assert scope["frames"].shape == (16, 1, 240, 320, 3)


@pytest.mark.long
def test_the_pointers_guide_leads_from_openttd_to_a_training_loop(footage, tmp_path, monkeypatch):
    need_module("torch")
    page = DOCS / "guides" / "pointer.md"
    openttd_recording(footage, tmp_path)
    monkeypatch.chdir(tmp_path)
    (command,) = blocks(page, "sh", runnable=True)
    playshard(*command.split()[1:], *UNPAINTED)
    exec(blocks(page, "python")[0], scope := {})
    assert scope["loss"].isfinite() and scope["cells"].max() < len(scope["grid"]) - 1


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_option_and_link_exists(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "playshard":
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {name for parameter in command.params for name in parameter.opts}
            assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, line
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
        assert not anchor or anchor in slugs, (file, anchor)


@pytest.mark.parametrize(("page", "schema"), [("profiles.md", Profile), ("recipes.md", Recipe)])
def test_the_example_file_is_valid_and_every_field_is_documented(page, schema, tmp_path):
    page = DOCS / page
    (tmp_path / "example.toml").write_text(blocks(page, "toml")[0])
    assert read_settings(schema, tmp_path / "example.toml").size
    text = page.read_text("utf-8")
    # A field is documented if a table's row begins with it, or has it with its default.
    firsts = " ".join(re.findall(r"^\| (`.*?) \|", text, re.M))
    assert schema.model_fields.keys() - {"format", "filters"} <= set(re.findall(r"\w+", firsts))


def test_the_documented_limits_are_the_defaults():
    text = (DOCS / "recipes.md").read_text("utf-8").partition("## Filters")[2]
    limits = tomllib.loads("\n".join(re.findall(r"\| `(\w+ = .*?)` \|", text)))
    assert limits == Filters().model_dump(exclude={"footage"})


@pytest.mark.long
@pytest.mark.parametrize("page", ["python.md", "extending.md"])
def test_the_python_examples_run_as_one_script(page, tmp_path):
    home = files_for(DOCS / page, tmp_path / "home")
    (home / "mine.py").write_text("\n".join(blocks(DOCS / page, "python", True)))
    done = subprocess.run([sys.executable, "mine.py"], cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_command_has_a_documented_function():
    text = (DOCS / "python.md").read_text("utf-8")
    listed = dict(
        re.findall(r"^\| `([a-z ]+)` \| `(\w+)\(", text.partition("## Arguments")[0], re.M)
    )
    commands = typer.main.get_command(app).commands
    groups = {"hud", "labeller"}
    within = {f"{group} {name}" for group in groups for name in commands[group].commands}
    assert listed.keys() == commands.keys() - groups | within
    assert all(getattr(package, function).__doc__ for function in listed.values())


def test_the_command_reference_is_what_the_code_gives():
    text = runpy.run_path(str(DOCS / "make_commands.py"))["page"]()
    assert "| `--codec h264\\|lossless\\|npy` |" in text
    assert text == (DOCS / "commands.md").read_text("utf-8"), "Run make docs."


def test_the_bots_snippets_work(tmp_path, monkeypatch):
    gymnasium, _ = need_module("gymnasium"), need_module("vizdoom")
    wrappers, policy, script = blocks(DOCS / "generate.md", "python")
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(policy)
    assert playshard("generate", "vizdoom:basic", "--policy", "mine:act", "-o", "bots").stdout

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    exec(wrappers, scope := {"playshard": package, "gymnasium": gymnasium})
    scope["env"].reset()
    scope["env"].step(scope["env"].action_space.sample())
    for name in ("env", "envs"):
        scope[name].close()
    assert len(list(Path("recordings").glob("*/recording.json"))) == 1
    # The script needs its game; the TORCS example runs the same calls.
    need_module("Xlib")
    exec(script, scope)
    game = create_autospec(package.Game, instance=True)  # It refuses arguments that do not fit.
    scope["play"](game)
    assert game.stop_recording.called
