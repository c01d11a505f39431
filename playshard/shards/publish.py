"""Upload a dataset to the Hugging Face Hub, if nothing personal is found in it."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from playshard.errors import PlayshardError, UsageError, import_extra
from playshard.executors import Workers
from playshard.folders import CLUTTER, INDEX, LINEAGE, MANIFEST
from playshard.locations import is_remote
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.progress import counted, progress
from playshard.results import Result
from playshard.schemas.annotations import SIDECAR_NAME
from playshard.schemas.manifest import CARD, SHARD_NAME, Manifest
from playshard.schemas.statistics import STATISTICS
from playshard.shards.dataset import Dataset
from playshard.shards.verify import verify
from playshard.shards.verify_privacy import verify_privacy
from playshard.shards.withdraw import remove_set_aside

logger = logging.getLogger(__name__)

# The Hub asks for fewer than 100 files in a commit, and takes no more than 10,000 in a folder.
COMMIT_FILES, FOLDER_FILES = 50, 10_000
# The Hub's word for a licence that nobody has stated.
NO_LICENCE = "unknown"
# A licence that the Hub does not know is "other", and has the last two.
LICENCE_FIELDS = ("license", "license_name", "license_link")
# The files that the Hub keeps in Git itself, where no single version can be deleted.
TEXTS = {CARD, MANIFEST, STATISTICS}
DATASET = {"repo_type": "dataset"}


@dataclass(frozen=True, kw_only=True)
class PublishResult(Result):
    """The address of the published dataset, or the faults that kept it from being uploaded."""

    url: str | None = None  # None where nothing was uploaded


def publish(
    path: Path,
    repo: str,
    licence: str | None,
    public: bool,
    names: Sequence[str],
    replace: bool,
    workers: Workers,
) -> PublishResult:
    """Verify a dataset, search it for names and faces, and upload it if it passes.

    Only the files that the manifest lists are uploaded. `names` are further names to look for.
    `replace` lets it take the place of a dataset with recordings or exclusions that it lacks.
    """
    hub = import_extra("huggingface_hub", "hub")
    if is_remote(path):
        raise UsageError(path, "publish uploads from a disk", "Copy the dataset to one.")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo, re.ASCII):
        raise UsageError(repo, "not OWNER/NAME", "Write it as in my-lab/racing.")
    dataset = Dataset.open(path)
    if len(dataset.manifest.shards) + len(dataset.manifest.files) >= FOLDER_FILES:
        cause = f"the Hub takes {FOLDER_FILES:,} files in a folder, and it has more"
        raise UsageError(path, cause, "Build it with a larger --shard-size.")
    card = _card(hub, path, licence, public)
    if not hub.get_token():
        raise UsageError(repo, "you are not logged in", "Run hf auth login, or set HF_TOKEN.")
    if waiting := dataset.manifest.set_aside:
        logger.info(f"{path}: first removing {counted(len(waiting), 'excluded clip')}.")
        remove_set_aside(path)
        dataset, card = Dataset.open(path), _card(hub, path, licence, public)
    if faults := verify(path, workers) or verify_privacy(path, names, workers).failures:
        logger.warning(f"{path}: nothing was uploaded, since verify --privacy fails.")
        return PublishResult(failures=faults)
    # As it is stored: written anew, one of an earlier format would gain fields that it must lack.
    manifest = (path / MANIFEST).read_bytes()
    if Manifest.from_json(manifest, path / MANIFEST) != dataset.manifest:
        raise PlayshardError(path, "it changed while it was checked", "Run publish again.")
    tables = {name: dataset.checked(name).read() for name in dataset.manifest.files if name != CARD}
    try:
        _check_card(card, path / CARD)
        api = hub.HfApi()
        url = api.create_repo(repo, private=not public, exist_ok=True, **DATASET)
        is_private = api.repo_info(repo, **DATASET).private
        if not (is_private or public):
            raise UsageError(repo, "it is public", "Give --public, or another name.")
        _check_place(api, repo, dataset, replace)
        if not licence and card.data.license == NO_LICENCE:
            _keep_published_licence(hub, repo, card)
        if public and is_private:
            _make_public(hub, repo, dataset.manifest)
        _upload(hub, repo, dataset, {**tables, CARD: str(card).encode(), MANIFEST: manifest})
        # Earlier versions were not checked now, and may have been replaced for what they showed.
        withdrawn = dataset.manifest.forgotten or dataset.manifest.excluded
        earlier = _earlier_files(api, repo, dataset.manifest) if withdrawn or public else []
        has_replaced = any(_is_shard(file.filename) for file in earlier)
        if earlier and (withdrawn or has_replaced):
            api.permanently_delete_lfs_files(repo, earlier, **DATASET)
    except PlayshardError:
        raise
    except Exception as error:  # The library raises its own, its HTTP client's and plain ones.
        raise _failure(repo, error) from None
    return PublishResult(made=[path], url=str(url))


def _failure(repo: str, error: Exception) -> PlayshardError:
    """Return an error with the Hub's own reason, without the library's guesses about tokens."""
    again = "run it again; uploads are kept."
    origin: Any = error
    while origin and getattr(origin, "response", None) is None:
        origin = origin.__cause__
    if not origin:
        return PlayshardError(repo, f"the upload failed ({error})", f"See to that, and {again}")
    status, said = origin.response.status_code, getattr(origin, "server_message", None)
    reason = " ".join(str(said or origin.response.reason_phrase).split())
    remedy = "Run hf auth login" if status == HTTPStatus.UNAUTHORIZED else "See to that"
    return PlayshardError(repo, f"the Hub answered {status}: {reason}", f"{remedy}, and {again}")


def _check_card(card: Any, file: Path) -> None:
    """Raise if the Hub would refuse the card, which by itself it says only after the shards."""
    try:
        card.validate()
    except ValueError as error:
        cause = f"the Hub refuses the card: {' '.join(str(error).split())}"
        raise UsageError(file, cause, "Correct --license, or the card's header.") from None


def _check_place(api: Any, repo: str, dataset: Dataset, replace: bool) -> None:
    """Raise unless the repository is empty, or holds all or a part of a version of the dataset."""
    present = api.list_repo_files(repo, **DATASET)
    if MANIFEST in present:
        published = Dataset.open(f"hf://datasets/{repo}")
        _check_forgotten(dataset.manifest, published.manifest, repo)
        if not replace:
            _check_successor(dataset, published, repo)
    elif foreign := {name for name in present if not _is_data(name)} - CLUTTER:
        raise UsageError(repo, f"it holds something else ({min(foreign)})", "Give another name.")


def _make_public(hub: Any, repo: str, manifest: Manifest) -> None:
    """Open a private repository once it holds nothing unchecked, in its files or its history.

    This comes before the upload, because private storage has a quota that public data may exceed.
    """
    api = hub.HfApi()
    present = set(api.list_repo_files(repo, **DATASET)) - CLUTTER
    stored = {file.filename for file in api.list_lfs_files(repo, **DATASET)}
    if foreign := {name for name in present | stored if not _is_data(name)} - TEXTS:
        cause = f"its files or its history hold {min(foreign)}, which would become public unchecked"
        raise UsageError(repo, cause, "Give another name.")
    earlier = _earlier_files(api, repo, manifest)
    # Earlier texts can name a game or a map that was since renamed for privacy.
    checked = set(manifest.file_names) - TEXTS - {file.filename for file in earlier}
    _remove(hub, repo, sorted(present - checked))
    if earlier:
        api.permanently_delete_lfs_files(repo, earlier, **DATASET)
    api.super_squash_history(repo, **DATASET)
    api.update_repo_settings(repo, private=False, **DATASET)


def _card(hub: Any, path: Path, licence: str | None, public: bool) -> Any:
    """Load the dataset's card and set its licence. Raise if a public dataset would have none."""
    try:
        card = hub.DatasetCard((path / CARD).read_text("utf-8"))
    except OSError:
        raise
    except Exception as error:
        raise PlayshardError(path / CARD, f"not a dataset card ({error})", "Correct it.") from None
    card.data.license = (licence or "").strip().lower() or card.data.license or NO_LICENCE
    if public and not licence and card.data.license == NO_LICENCE:
        remedy = "Give one that the game's footage allows, as in --license cc-by-4.0."
        raise UsageError("--public", "the dataset has no licence", remedy)
    return card


def _keep_published_licence(hub: Any, repo: str, card: Any) -> None:
    """Copy into `card` the licence of the card that is already on the Hub, if there is one."""
    if CARD not in hub.HfApi().list_repo_files(repo, **DATASET):
        return
    text = hub.HfFileSystem(skip_instance_cache=True).cat_file(f"datasets/{repo}/{CARD}").decode()
    published = hub.DatasetCard(text, ignore_metadata_errors=True).data
    for field in LICENCE_FIELDS:
        if value := published.get(field):
            card.data[field] = value


def _upload(hub: Any, repo: str, dataset: Dataset, tables: dict[str, bytes]) -> None:
    """Upload the shards, then the tables and manifest, and then delete the obsolete files.

    In this order a reader never meets half a dataset.
    """
    api, manifest = hub.HfApi(), dataset.manifest
    present, names = api.list_repo_files(repo, **DATASET), {MANIFEST, *manifest.file_names}

    def commit(operations: list[Any], message: str) -> None:
        api.create_commit(repo, operations, commit_message=message, **DATASET)

    shards = [name for name in manifest.file_names if name not in tables]
    with progress("Uploading", len(shards), "shards") as advance:
        for start in range(0, len(shards), COMMIT_FILES):
            batch = shards[start : start + COMMIT_FILES]
            commit([hub.CommitOperationAdd(n, dataset.path / n) for n in batch], "Add shards")
            advance(len(batch))
    commit([hub.CommitOperationAdd(n, data) for n, data in tables.items()], "Update the dataset")
    _remove(hub, repo, [name for name in present if _is_data(name) and name not in names])


def _remove(hub: Any, repo: str, names: Sequence[str]) -> None:
    for start in range(0, len(names), COMMIT_FILES):
        batch = [hub.CommitOperationDelete(name) for name in names[start : start + COMMIT_FILES]]
        hub.HfApi().create_commit(repo, batch, commit_message="Remove old files", **DATASET)


def _earlier_files(api: Any, repo: str, manifest: Manifest) -> list[Any]:
    """List the shards and tables on the Hub, in any commit, that this manifest does not have."""
    current = {file.sha256 for file in (*manifest.shards, *manifest.files.values())}
    current |= {sidecar.sha256 for sidecar in manifest.sidecars}
    stored = api.list_lfs_files(repo, **DATASET)
    return [file for file in stored if _is_data(file.filename) and file.file_oid not in current]


def _is_shard(name: str) -> bool:
    """Return whether playshard would give a shard of clips or of annotations this name."""
    return any(re.match(pattern, name) for pattern in (SHARD_NAME, SIDECAR_NAME))


def _is_data(name: str) -> bool:
    """Return whether playshard would give a shard or a table this name."""
    tables = r"^(index|recordings|lineage|fingerprints|tallies|annotation_\w+)\.parquet$"
    return _is_shard(name) or bool(re.match(tables, name))


def _check_forgotten(manifest: Manifest, published: Manifest, repo: str) -> None:
    """Raise if the published dataset has another key, or forgot a player whom this has not."""
    if published.key_id != manifest.key_id:
        raise UsageError(repo, "it holds a dataset of another pseudonym key", "Give another name.")
    if set(published.forgotten) - set(manifest.forgotten):
        cause = "its dataset has forgotten a player whom this one has not"
        raise UsageError(repo, cause, "Run playshard forget on this one too, or give another name.")


def _check_successor(dataset: Dataset, published: Dataset, repo: str) -> None:
    """Raise if the published dataset has a recording or an exclusion that this one lacks."""
    if lacking := _known_recordings(published) - _known_recordings(dataset):
        cause = f"its dataset was given {counted(len(lacking), 'recording')} that this one was not"
        remedy = "Give another name, or --replace to put this one in its place."
        raise UsageError(repo, cause, remedy)
    own = defaultdict(list)
    for exclusion in dataset.manifest.excluded:
        own[exclusion.trace].append(exclusion)
    for theirs in published.manifest.excluded:
        if not any(exclusion.covers(theirs) for exclusion in own[theirs.trace]):
            cause = f"its dataset excludes {theirs.key}, and this one does not exclude all of that"
            remedy = "Exclude that clip or its recording here too. If you undid it, give --replace."
            raise UsageError(repo, cause, remedy)


def _known_recordings(dataset: Dataset) -> set[str]:
    """Return the keyed ids of all recordings that a dataset was given, even withdrawn ones."""
    if LINEAGE in dataset.manifest.files:
        return set(dataset.table(LINEAGE, ["id"])["id"].to_pylist())
    # Format 1 knows only the recordings of its clips.
    names = dataset.table(INDEX, ["recording"])["recording"].unique().to_pylist()
    return set(map(Pseudonyms.of_user().trace, names))
