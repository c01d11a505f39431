"""Files that would take far more memory or time than their size lets one expect."""

import json
import os
import struct
import zlib

import numpy as np
import pytest
import zstandard

import playshard
from playshard.capture.importers import import_one
from playshard.capture.importers.mcap import CHUNK, MAGIC, RECORD_HEAD, Mcap
from playshard.errors import PlayshardError
from playshard.logs import table_files
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.journal import HEAD, JOURNAL, SEAL, Row, encode_block
from playshard.shards.recipes import load_recipe
from tests.capture.importers.test_ocap import screens, write_mcap
from tests.media.pieces import piece, read_back
from tests.mutation.specimens import tiny_video
from tests.support import make_recording, need_module


def imported(folder):
    return playshard.import_recordings(folder / "in", folder / "out", workers=0)


@pytest.mark.parametrize("clock", [b"\x7f\xff\xff\xff", b"\0\1\0\0", b"\xff\xff\xff\0"])
def test_a_fragment_with_a_damaged_clock_costs_no_other_video(tmp_path, clock):
    tiny_video(tmp_path / "in" / "b.mp4")
    data = bytearray(piece("mp4", range(30), b_frames=0))
    at = data.rindex(b"tfdt") + 8
    data[at : at + 4] = clock
    (tmp_path / "in" / "a.mp4").write_bytes(data)
    damaged, _ = sorted(imported(tmp_path).made)
    assert read_back(damaged / "p1.mp4") == ({n: n for n in range(30)}, [20])


def test_an_unforeseen_error_costs_no_other_video(tmp_path, monkeypatch):
    def describe_view(video, *others, real=import_one.describe_view):
        return real(video, *others) if video.name.stem == "b" else 1 / 0

    monkeypatch.setattr(import_one, "describe_view", describe_view)
    tiny_video(tmp_path / "in" / "a.mp4", range(3))
    tiny_video(tmp_path / "in" / "b.mp4")
    result = imported(tmp_path)
    assert len(result.made) == 1 and "a.mp4: it raised ZeroDivisionError" in str(*result.failures)


def test_a_bug_in_a_parser_is_named_as_ours_and_fails_the_mutation_run(tmp_path, monkeypatch):
    need_module("resource")
    from tests.mutation.worker import SOUND, run_with_neighbour, specimen_in, write

    write(specimen_in(tmp_path, "table"), SOUND)
    monkeypatch.setattr("playshard.capture.importers.table.read_table", None)
    with pytest.raises(PlayshardError, match=r"importers/table.py, line \d+.*fault of playshard"):
        run_with_neighbour("import", tmp_path)


@pytest.mark.parametrize("kind", ["ts", "mkv", "mp4", "plain.mp4"])
def test_a_video_that_ends_in_zeros_is_stored_without_them(tmp_path, kind):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / f"a.{kind}").write_bytes(piece(kind, range(30), 1))
    os.truncate(tmp_path / "in" / f"a.{kind}", 20 << 20)
    (made,) = imported(tmp_path).made
    assert read_back(made / "p1.mp4") == ({n: n for n in range(30)}, [])
    assert (made / "p1.mp4").stat().st_size < 100_000


@pytest.mark.parametrize(
    "name, text",
    [("a.csv", "time,x\n0,0.5\n1,0.25\n2,0.7"), ("a.jsonl", '{"x": 0.5}\n{"x": 0.25}\n{"x": 0.7')],
)
@pytest.mark.parametrize("zeros", [1, 40 << 20])
def test_a_log_that_ends_in_zeros_gives_its_whole_lines(tmp_path, name, text, zeros):
    (tmp_path / name).write_text(text)
    os.truncate(tmp_path / name, len(text) + zeros)
    assert table_files.read_sheet(tmp_path / name, ["time"]).columns["x"].to_pylist() == [
        "0.5",
        "0.25",
    ]


def test_a_line_without_end_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"time,x\n0,1\n" + bytes(2 << 20) + b"\n1,1\n")
    with pytest.raises(PlayshardError, match="line at byte 11 is longer than 1 MiB"):
        table_files.read_sheet(tmp_path / "a.csv", ["time"])


def test_long_cells_make_short_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "PIECE_CHARACTERS", 250)
    (tmp_path / "a.jsonl").write_text((json.dumps({"picture": "x" * 100}) + "\n") * 7)
    assert [len(piece.lines) for piece in table_files.read_pieces(tmp_path / "a.jsonl", ())] == [
        3,
        3,
        1,
    ]


def chunk_of(records):
    packed = zstandard.compress(records)
    body = struct.pack("<16xQII4sQ", len(records), 0, 4, b"zstd", len(packed)) + packed
    return RECORD_HEAD.pack(CHUNK, len(body)) + body


def test_an_mcap_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "a.mcap").write_bytes(MAGIC + chunk_of(RECORD_HEAD.pack(0x80, 0) * 2_000_000))
    with pytest.raises(PlayshardError, match="100 times its size"):
        list(Mcap(tmp_path / "a.mcap"))


def test_an_mcap_ends_at_an_empty_record(tmp_path):
    whole = write_mcap(tmp_path / "a.mcap", screens(5)).read_bytes()
    (tmp_path / "a.mcap").write_bytes(MAGIC + RECORD_HEAD.pack(0x80, 0) + whole[len(MAGIC) :])
    messages = Mcap(tmp_path / "a.mcap")
    assert not list(messages) and not messages.whole


def test_a_huge_message_is_refused(tmp_path):
    video = tiny_video(tmp_path / "in" / "a.mp4")
    write_mcap(video.with_suffix(".mcap"), [*screens(12), ("mouse", 0, [[]] * 300_000)])
    (failure,) = imported(tmp_path).failures
    assert failure.cause == "a message on the topic mouse has over 1 MiB"


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[ {} ]]", "a = {{ b = 1, {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", ' "a.\\"" ', "'['"])
def test_a_deeply_dotted_key_is_refused(tmp_path, form, part):
    (tmp_path / "a.toml").write_text("fps = 10\n" + form.format(".".join([part] * 9)))
    with pytest.raises(PlayshardError, match="a key in line 2 has more than 8 parts"):
        load_recipe(None, tmp_path / "a.toml")


def test_an_impossible_block_is_named_and_cutting_it_off_helps(tmp_path):
    path = make_recording(tmp_path, count=6, source="record").path
    video, rows = (path / "p1.mp4").read_bytes(), [Row(0, "throttle", 0, 0.5)]
    first, body = encode_block(0, video, [(0, 0, False)], rows), HEAD.pack(0, 0, 0, 2**31, 0)
    (path / JOURNAL).write_bytes(first + SEAL.pack(len(body), zlib.crc32(body)) + body)
    with pytest.raises(PlayshardError, match=f"block at byte {len(first)} is impossible"):
        RecordingFolder.open(path)
    os.truncate(path / JOURNAL, len(first))
    assert np.array_equal(RecordingFolder.open(path).log(0)["throttle"].value, [0.5])


def test_a_heading_with_a_square_is_a_channels_name(tmp_path):
    video = tiny_video(tmp_path / "in" / "a.mp4")
    video.with_suffix(".csv").write_text("frame,Push (m/s²),½ turn\n0,1,0\n11,0,1\n", "utf-8")
    (made,) = imported(tmp_path).made
    assert list(playshard.info(made)["channels"]) == ["push_m_s2", "turn"]
