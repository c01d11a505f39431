"""A tiny sound file for each parser, and the function through which users reach that parser."""

import io
import json
import re
import shutil
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from mcap.writer import CompressionType, IndexType, Writer
from PIL import Image

import playshard
from playshard.capture.importers.built_in import IMPORTERS
from playshard.capture.importers.find import Finder
from playshard.capture.importers.interface import InputFiles, VideoInfo
from playshard.capture.importers.tagging import Tagger
from playshard.capture.record.obs.config_files import choose_at_startup
from playshard.errors import PlayshardError
from playshard.extract.hud.profiles import load_profile
from playshard.logs.action_log import read_action_log
from playshard.logs.layouts import load_layout, shipped_layouts
from playshard.logs.options import LogOptions
from playshard.media.assemble import open_whole
from playshard.media.timestamps import describe_view, read_times
from playshard.recordings.journal import JOURNAL, KEYS_WAIT, SEAL, Row, encode_block
from playshard.schemas.recording import Tags, View
from playshard.schemas.time import SECOND
from playshard.shards.profiles import read_profiles
from playshard.shards.recipes import load_recipe
from tests.media.pieces import piece
from tests.support import ROOT, beat, make_recording, numbered

COUNT, SIZE = 12, (32, 16)
TIMES = beat(COUNT)
EPOCH = 1_750_000_000
PACKAGE = Path(playshard.__file__).parent


@dataclass(frozen=True)
class Specimen:
    """`content` is what is mutated. `pack` makes a file of it, with right lengths and checksums."""

    file: Path
    content: bytes
    read: Callable[[], object]
    pack: Callable[[bytes], bytes] = bytes
    command: str | None = None  # "import" or "build", if that can take it along with other inputs


def tiny_video(path, numbers=range(COUNT)):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(piece("plain.mp4", numbers, size=SIZE))
    return path


def _read_video(path):
    with open_whole(path, 1) as video:
        if len(times := read_times(video)):
            describe_view(video, times, "p1.mp4")
            return video.keyframes(SECOND // 5), list(video.at(times[-1:]))
    return None


def video(kind, pieces, folder):
    data = b"".join(piece(kind, range(COUNT), 1, SIZE) for _ in range(pieces))
    file = folder / f"v.{kind}"
    return Specimen(file, data, partial(_read_video, file), command="import")


def _read_logs(folder):
    """Do what `import` does with a log, but for decoding and storing the video."""
    view = View(video="p1.mp4", width=SIZE[0], height=SIZE[1], frames=COUNT, fps=30)
    for source in Finder(None, IMPORTERS, LogOptions()).find(folder):
        if isinstance(source, PlayshardError):
            raise source
        if source.log:
            importer, path = source.log
            footage = VideoInfo(view, TIMES, 0, None, path=source.video)
            list(importer.read(path, footage, LogOptions()).actions.pieces())


def _log(folder, name, text, pack=bytes, video="v.mp4"):
    if video:
        tiny_video(folder / video)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return Specimen(folder / name, text.encode(), partial(_read_logs, folder), pack, "import")


def _lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def _parquet(text):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([*map(json.loads, text.splitlines())]), file)
    return file.getvalue()


def _rows():
    return [
        {"time": n / 30, "frame": n, "steer": n / 20, "pad": {"stick": [0.5, n % 2]}, "keys": ["w"]}
        for n in range(COUNT)
    ]


CSV = "A lap\nTime,Frame,Steer (%),jump,mouse_dx,note\ns,,%,,,\n" + "".join(
    f'{n / 30:.4f},{n},{n * 5},{n % 2},{3 - n},"a, b"\n' for n in range(COUNT)
)


def table(folder):
    return _log(folder, "v.csv", CSV)


def event_table(folder):
    events = ("w,press,,", "w,release,,", ",move,3,-2", "left,down,,", "left,up,,", "Key.space,1,,")
    rows = [f"{n / 30:.3f},{events[n % 6]}\n" for n in range(COUNT)]
    return _log(folder, "v.csv", "time,key,event,dx,dy\n" + "".join(rows))


def json_lines(folder):
    return _log(folder, "v.jsonl", _lines(_rows()))


def parquet(folder):
    return _log(folder, "v.parquet", _lines(_rows()), _parquet)


def vpt(folder):
    mouse = {"x": 3.0, "y": 9.0, "dx": 2, "dy": 1, "buttons": [0], "newButtons": []}
    keyboard = {"keys": ["key.keyboard.w"], "newKeys": [], "chars": ""}
    lines = [
        {"mouse": mouse, "keyboard": keyboard, "isGuiOpen": n > 8, "hotbar": n // 5, "milli": n}
        for n in range(COUNT)
    ]
    return _log(folder, "v.jsonl", _lines(lines))


def _two_files(folder, facts_name, table_name, facts, rows, video):
    """A Parquet table and the JSON that describes it, as one text with the JSON on top."""
    (folder / facts_name).parent.mkdir(parents=True)

    def pack(text):
        top, _, rest = text.partition(b"\n")
        (folder / facts_name).write_bytes(top)
        return _parquet(rest)

    return _log(folder, table_name, _lines([facts, *rows]), pack, video)


def nitrogen(folder):
    row = {source.column: 0 for source in shipped_layouts()["nitrogen"].channels.values()}
    row = {name: 0 for name in row if not name.startswith("j_")}
    rows = [row | {"j_left": [0.5, -1.0], "j_right": [0.0, 0.0]}] * 3
    times = {"start_time": 0.1, "end_time": 0.15, "start_frame": 6}
    facts = {"original_video": {"url": "https://example.test/watch?v=abc", **times}, "game": "Kart"}
    names = (f"abc_chunk_0000/{name}" for name in ("metadata.json", "actions_raw.parquet"))
    return _two_files(folder, *names, facts, rows, "v.mp4")


def lerobot(folder):
    facts = {"fps": 30, "features": {"action": {"dtype": "float32", "names": ["a", "lean"]}}}
    rows = [
        {"action": [n % 2, 0.5], "timestamp": n / 30, "frame_index": n, "episode_index": 0}
        for n in range(COUNT)
    ]
    data, video = "data/chunk-000/episode_000000", "videos/chunk-000/screen/episode_000000"
    return _two_files(folder, "meta/info.json", f"{data}.parquet", facts, rows, f"{video}.mp4")


def _lerobot_statistics(folder, name, facts):
    episode = lerobot(folder)
    episode.file.write_bytes(episode.pack(episode.content))
    return _log(folder, name, _lines(facts), video=None)


ACTION_RANGE = {"action": {"min": [0, -2.5], "max": [1, 4.0], "count": [COUNT]}}


def lerobot_stats(folder):
    return _lerobot_statistics(folder, "meta/stats.json", [ACTION_RANGE])


def episode_stats(folder):
    facts = [{"episode_index": n, "stats": ACTION_RANGE} for n in range(2)]
    return _lerobot_statistics(folder, "meta/episodes_stats.jsonl", facts)


def picture_table(folder):
    names = [f"center_2016_12_01_13_30_48_{n}07.jpg" for n in range(4)]
    (folder / "IMG").mkdir()
    for number, name in enumerate(names):
        Image.fromarray(numbered(number, SIZE)).save(folder / "IMG" / name)
    rows = (f"C:\\IMG\\{name}, l.jpg, r.jpg, 0.25, 1, 0, 30.1\n" for name in names)
    return _log(folder, "driving_log.csv", "".join(rows), video=None)


def owl(folder):
    (folder / "metadata.json").write_text('{"game_exe": "Racer.exe"}')
    held = {"inputs": {"keyboard": [65], "mouse": [1], "gamepads": {"X:0": {"axis": {"4": 0.25}}}}}
    events = [
        *(("START", held), ("VIDEO_START", []), ("KEYBOARD", [87, True]), ("SCROLL", [-240])),
        *(("MOUSE_MOVE", [3, -2]), ("UNFOCUS", []), ("FOCUS", []), ("MOUSE_BUTTON", [2, True])),
        *(("GAMEPAD_AXIS", [3, -1.0, "X:0"]), ("GAMEPAD_BUTTON", [4, True, "X:0"]), ("END", [])),
    ]
    rows = (f'{EPOCH + n / 30},{kind},"{json.dumps(of)}"\n' for n, (kind, of) in enumerate(events))
    text = "timestamp,event_type,event_args\n" + "".join(rows)
    return _log(folder, "inputs.csv", text, video="recording.mp4")


def _mcap(compression, text):
    file, channels = io.BytesIO(), {}
    writer = Writer(file, 600, compression, IndexType.NONE, enable_crcs=False)
    writer.start("owa")
    for topic, time, data in (line.split(b" ", 2) for line in text.splitlines()):
        if topic not in channels:
            channels[topic] = writer.register_channel(topic.decode(), "json", 0)
        writer.add_message(channels[topic], int(time), data, 0)
    writer.finish()
    return file.getvalue()


def ocap(compression, folder):
    inputs = [
        ("window", {"rect": [0, 0, *SIZE]}),
        ("keyboard/state", {"buttons": [16]}),
        ("mouse/state", {"x": 1, "y": 2, "buttons": ["left"]}),
        ("keyboard", {"event_type": "press", "vk": 87}),
        ("mouse", {"event_type": "click", "button": "right", "pressed": True, "x": 9, "y": 9}),
        ("mouse", {"event_type": "scroll", "dy": -1}),
        ("mouse/raw", {"last_x": 3, "last_y": -2, "us_flags": 0}),
    ]
    lines = []
    for number, time in enumerate(TIMES[:8].tolist()):
        now = EPOCH * SECOND + time
        screen = ("screen", {"media_ref": {"pts_ns": time}, "utc_ns": now, "source_shape": SIZE})
        lines += [f"{t} {now} {json.dumps(of)}\n" for t, of in [screen, *inputs[number:][:1]]]
    return _log(folder, "v.mcap", "".join(lines), partial(_mcap, compression))


def tags(folder):
    source = InputFiles(tiny_video(folder / "v.mp4"))
    text = b"file,game,map,player\nv.mp4,TORCS,aalborg,ada\nmonday/b,TORCS,,grace\n"

    def read():
        return Tagger(Tags(), None, None).tags(source, folder)

    return Specimen(folder / "tags.csv", text, read, command="import")


def _read_recording(path):
    return playshard.info(path), playshard.labels(path)


def _sealed(bodies):
    blocks = bodies.split(b"next block")
    return b"".join(SEAL.pack(len(body), zlib.crc32(body)) + body for body in blocks)


def journal(folder):
    recording = make_recording(folder, count=6, size=SIZE, source="record")
    blocks = []
    for times in (TIMES[:3].tolist(), TIMES[3:6].tolist()):
        rows = [Row(0, name, times[0], 1) for name in ("throttle", "key_w", KEYS_WAIT)]
        frames = [(time, time, False) for time in times]
        blocks.append(encode_block(0, recording.video(0).read_bytes(), frames, rows)[SEAL.size :])
    read = partial(_read_recording, recording.path)
    return Specimen(recording.path / JOURNAL, b"next block".join(blocks), read, _sealed, "build")


def description(folder):
    path = make_recording(folder, count=6, size=SIZE).path
    file = path / "recording.json"
    return Specimen(file, file.read_bytes(), partial(_read_recording, path), command="build")


def manifest(folder):
    path = shutil.copytree(ROOT / "tests/formats/3-pointer/dataset", folder / "dataset")
    file = path / "manifest.json"
    return Specimen(file, file.read_bytes(), partial(playshard.info, path))


def _settings(folder, text, read):
    return Specimen(folder / "a.toml", text.encode(), partial(read, folder / "a.toml"))


def hud_profile(folder):
    return _settings(
        folder, (PACKAGE / "extract/hud/profiles/torcs.toml").read_text(), load_profile
    )


def game_profile(folder):
    text = (PACKAGE / "shards/profiles/torcs.toml").read_text()
    text = re.sub(r'edges = """(\s*.*\n)[^"]*', r'edges = """\1', text)
    return _settings(folder, text, lambda file: read_profiles([file]))


def recipe(folder):
    text = (PACKAGE / "shards/presets/multiverse.toml").read_text()
    text += 'crop = [0, 0, 32, 16]\n[filters]\nfootage = "none"\n'
    return _settings(folder, text, partial(load_recipe, None))


LAYOUT = """match = ["time"]
game = "Kart"
clock = "time"
time_unit = "s"
[channels]
steer = { column = "steer", kind = "axis", range = [0, 100] }
fire = { column = "jump", has = [1] }
turn = { column = "mouse_dx", kind = "delta", positions = true }
[state]
lap = "jump"
"""


def layout(folder):
    (log := folder / "v.csv").write_text(CSV)

    def read(file):
        return read_action_log(log, TIMES, LogOptions(layout=load_layout(file)))

    return _settings(folder, LAYOUT, read)


def obs_ini(folder):
    keys = ("Profile", "ProfileDir", "SceneCollection", "SceneCollectionFile")
    text = "[Basic]\n" + "".join(f"{key}=ours\n" for key in keys) + "PreviewProgramMode=false\n"
    read = partial(choose_at_startup, folder, "ours", "Mine", "My scenes", True)
    return Specimen(folder / "user.ini", text.encode(), read)


def wad(folder):
    from playshard.capture.bots.doom.scenarios import find_scenario

    lumps = [
        *((b"MAP01", b""), (b"THINGS", struct.pack("<6xH2x", 11) * 2)),
        *((b"MAP02", b""), (b"TEXTMAP", b"thing { type = 11; }")),
    ]
    body, directory = b"", b""
    for name, data in lumps:
        directory += struct.pack("<II8s", 12 + len(body), len(data), name)
        body += data
    (config := folder / "a.cfg").write_text(
        "doom_scenario_path = a.wad\navailable_buttons = { ATTACK }\n"
    )
    data = struct.pack("<4sII", b"PWAD", len(lumps), 12 + len(body)) + body + directory
    return Specimen(folder / "a.wad", data, partial(find_scenario, str(config)))


def _npz(text):
    file, rows = io.BytesIO(), [*map(json.loads, text.splitlines())]
    np.savez(file, **{f"action${name}": [row[name] for row in rows] for name in rows[0]})
    return file.getvalue()


def minerl(folder):
    steps = [{"forward": 1, "camera": [0.3, n], "craft": "none"} for n in range(COUNT - 2)]
    return _log(folder, "rendered.npz", _lines(steps), _npz, "recording.mp4")


SPECIMENS = {
    "mp4": partial(video, "plain.mp4", 1),
    "fragmented-mp4": partial(video, "mp4", 2),
    "matroska": partial(video, "mkv", 2),
    "mpeg-ts": partial(video, "ts", 2),
    "flv": partial(video, "flv", 2),
    "avi": partial(video, "avi", 1),
    "mcap": partial(ocap, CompressionType.NONE),
    "mcap-zstd": partial(ocap, CompressionType.ZSTD),
    **{
        make.__name__.replace("_", "-"): make
        for make in (
            *(table, event_table, picture_table, json_lines, parquet, tags),
            *(owl, vpt, nitrogen, lerobot, lerobot_stats, episode_stats, minerl, obs_ini),
            *(journal, description, manifest, hud_profile, game_profile, recipe, layout, wad),
        )
    },
}
