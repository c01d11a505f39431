import shutil

import pytest

import playshard
from playshard.errors import PlayshardError, UsageError
from playshard.schemas.recording import Player
from playshard.shards import publish as publishing
from tests.hub import REPO, URL, stand_in
from tests.shards.sets import SIZE, built, numbers
from tests.support import ROOT, files_of, make_recording


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """An engine's play, since people's is published only after the search for names."""
    root = tmp_path_factory.mktemp("stock")
    for name in ("Ada", "Bob"):
        make_recording(root / "r", name, 3, size=SIZE, people=False, players=[Player(name=name)])
    dataset = built(root / "r", root / "set", shard_size="1kB")
    playshard.annotate(dataset, lambda sample: "a road", name="caption", workers=0)
    return dataset


@pytest.fixture
def dataset(stock, tmp_path):
    return shutil.copytree(stock, tmp_path / "set")


@pytest.fixture
def hub(tmp_path):
    with stand_in(tmp_path / "hf") as hub:
        yield hub


def publish(dataset, **options):
    return playshard.publish(dataset, REPO, workers=0, **options)


def test_only_the_dataset_goes_up_privately_and_forgetting_reaches_it(dataset, hub, monkeypatch):
    monkeypatch.setattr(publishing, "COMMIT_FILES", 3)
    own, backup = files_of(dataset), shutil.copytree(dataset, dataset.with_name("backup"))
    (dataset / "notes.txt").write_text("mine")
    (dataset / ".playshard-work").mkdir()
    (dataset / ".playshard-work" / "piece.clips").write_text("unfinished")
    assert publish(dataset, license="MIT").url == f"{hub.url}/datasets/{REPO}"
    assert hub.private is True and b"license: mit\n" in hub.files["README.md"]
    assert hub.files | {"README.md": b""} == own | {"README.md": b""}
    samples = playshard.load(URL, extras=["caption"])
    assert [(numbers(s), s["caption"]) for s in samples] == [([0, 1, 2], "a road")] * 2

    playshard.forget("Ada", dataset)
    assert publish(dataset, license="mit", public=True).ok and hub.private is False
    assert hub.files.keys() == files_of(dataset).keys() - {"notes.txt"}
    assert set(hub.objects.values()) <= set(files_of(dataset).values())
    with pytest.raises(UsageError, match="has forgotten a player"):
        publish(backup, license="mit", public=True)


def test_what_was_private_and_replaced_does_not_become_public(dataset, hub):
    publish(dataset)
    playshard.annotate(dataset, name="caption", remove=True)
    assert publish(dataset, license="mit", public=True).ok
    assert set(hub.objects.values()) | hub.when_opened <= set(files_of(dataset).values())
    assert hub.files.keys() == files_of(dataset).keys()


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_file_that_was_added_by_hand_does_not_become_public(dataset, hub, is_deleted):
    publish(dataset)
    if is_deleted:
        hub.names["0" * 64] = "raw.mp4"
    else:
        hub.files["raw.mp4"] = b""
    before = dict(hub.files)
    with pytest.raises(UsageError, match=r"raw\.mp4, which would become public"):
        publish(dataset, license="mit", public=True)
    assert hub.private is True and hub.files == before and publish(dataset).ok


@pytest.mark.parametrize("tried_privately", [False, True])
def test_public_data_does_not_meet_the_quota_for_private_data(dataset, hub, tried_privately):
    hub.private_quota = 1000
    if tried_privately:
        with pytest.raises(PlayshardError, match="403: Private storage limit reached") as raised:
            publish(dataset)
        assert "token" not in str(raised.value)
    assert publish(dataset, license="mit", public=True).ok and hub.private is False
    assert hub.files.keys() == files_of(dataset).keys()


def test_a_card_that_the_hub_refuses_is_found_before_anything_is_made(dataset, hub):
    with pytest.raises(UsageError, match="must be one of"):
        publish(dataset, license="cc-by-four", public=True)
    assert hub.requests == ["/api/validate-yaml"]


def test_a_public_dataset_keeps_its_history_until_a_shard_is_replaced(stock, dataset, hub):
    recordings = shutil.copytree(stock.parent / "r", dataset.with_name("r"))
    publish(dataset, license="mit", public=True)
    before = set(hub.objects.values())
    make_recording(recordings, "later", 4, size=SIZE, people=False)
    built(recordings, dataset, shard_size="1kB")
    assert publish(dataset, license="mit", public=True).ok and before < set(hub.objects.values())
    playshard.annotate(dataset, name="caption", remove=True)
    assert publish(dataset, license="mit", public=True).ok
    assert not any(b"a road" in data for data in hub.objects.values())
    playshard.build(recordings, dataset, replace=True, shortest_clip=1, codec="npy", redact="off")
    assert publish(dataset, license="mit", public=True).ok
    assert set(hub.objects.values()) <= set(files_of(dataset).values())


def test_an_older_copy_does_not_bring_back_an_excluded_clip(dataset, hub):
    older = shutil.copytree(dataset, dataset.with_name("older"))
    key = next(iter(playshard.load(dataset)))["key"]
    playshard.exclude(key, dataset)
    publish(dataset)
    before = dict(hub.files)
    with pytest.raises(UsageError, match=f"excludes {key}"):
        publish(older)
    assert hub.files == before
    assert publish(older, replace=True).ok and len(list(playshard.load(URL))) == 2


def test_an_older_copy_does_not_remove_a_later_recording(stock, dataset, hub):
    recordings = shutil.copytree(stock.parent / "r", dataset.with_name("r"))
    make_recording(recordings, "later", 4, size=SIZE, people=False)
    publish(built(recordings, dataset, shard_size="1kB"))
    with pytest.raises(UsageError, match="1 recording that this one was not"):
        publish(stock)


def test_a_shorter_clip_with_the_same_key_is_no_match_for_an_exclusion(hub, tmp_path):
    unwanted = make_recording(tmp_path / "r", count=12, people=False)
    long, short = (built(tmp_path / "r", tmp_path / str(n), clip_frames=n) for n in (8, 4))
    key = min(clip["key"] for clip in playshard.load(long))
    make_recording(tmp_path / "r", "other", 3, people=False)
    for dataset, frames in ((long, 8), (short, 4)):
        playshard.exclude(key, built(tmp_path / "r", dataset, clip_frames=frames))
    publish(long)
    with pytest.raises(UsageError, match="does not exclude all of that"):
        publish(short)
    playshard.exclude(unwanted.path, short)
    assert publish(short).ok


@pytest.mark.parametrize("is_format_1", [False, True])
def test_an_unrelated_dataset_is_replaced_only_on_request(dataset, hub, tmp_path, is_format_1):
    first = ROOT / "tests" / "formats" / "1" / "dataset" if is_format_1 else dataset
    assert publish(first).ok and publish(first).ok
    before = dict(hub.files), dict(hub.objects)
    make_recording(tmp_path / "r", "another game", 4, people=False)
    other = built(tmp_path / "r", tmp_path / "other")
    with pytest.raises(UsageError, match="that this one was not"):
        publish(other, license="mit", public=True)
    assert (hub.files, hub.objects) == before and hub.private is True
    assert publish(other, replace=True).ok and hub.files.keys() == files_of(other).keys()


def test_publishing_again_keeps_the_licence(dataset, hub):
    publish(dataset, license="mit")
    assert publish(dataset).ok and b"license: mit\n" in hub.files["README.md"]
    chosen = b"license: other\nlicense_name: lab-terms\n"
    hub.files["README.md"] = hub.files["README.md"].replace(b"license: mit\n", chosen)
    assert publish(dataset).ok and set(chosen.split()) <= set(hub.files["README.md"].split())
    assert publish(dataset, license="mit").ok and b"lab-terms" not in hub.files["README.md"]


def test_a_manifest_of_format_1_goes_up_as_it_is(hub):
    dataset = ROOT / "tests" / "formats" / "1" / "dataset"
    assert publish(dataset).ok
    assert hub.files["manifest.json"] == (dataset / "manifest.json").read_bytes()


def name_in_a_caption(dataset):
    playshard.annotate(dataset, lambda s: "the road " * 30 + "of Ada.", name="caption", workers=0)


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (name_in_a_caption, "caption holds a player's name"),
        (
            lambda dataset: make_recording(dataset.parent / "r", count=2).path.rename(
                dataset / "r"
            ),
            "private recording",
        ),
        (lambda dataset: (dataset / "train-000000.tar").write_bytes(b""), "bytes"),
    ],
)
def test_nothing_is_sent_unless_the_checks_pass(dataset, hub, harm, said):
    harm(dataset)
    assert said in str(publish(dataset).failures[0]) and hub.requests == []


@pytest.mark.parametrize(
    ("state", "options", "said"),
    [
        ({}, {"public": True}, "--license"),
        ({"private": False}, {}, "it is public"),
        ({"private": True, "files": {"thesis.pdf": b""}}, {}, "something else"),
        (
            {"private": True, "files": {"thesis.pdf": b""}},
            {"public": True, "license": "mit"},
            "something else",
        ),
        ({"token": "hf_another"}, {}, "401: Invalid credentials. Run hf auth login"),
    ],
)
def test_a_wrong_place_is_explained_and_left_alone(dataset, hub, state, options, said):
    vars(hub).update(state)
    with pytest.raises(PlayshardError, match=said):
        publish(dataset, **options)
    assert not hub.objects and hub.private is state.get("private")
