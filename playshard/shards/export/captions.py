"""Give each exported clip a text: its caption if the dataset has one, or else its game's name."""

import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import UsageError
from playshard.progress import progress
from playshard.schemas.annotations import table_name
from playshard.shards.dataset import Dataset

USUAL_NAME = "caption"


def read_captions(dataset: Dataset, clips: pa.Table, name: str | None) -> pa.Array:
    """Return a text for each of these rows of the index, from the annotation of this name.

    Without a name, that is the one called `caption`, or the only one that is a text.
    """
    texts = [f"Play {game}." if game else "Play." for game in clips["game"].to_pylist()]
    if name := name or _only_text(dataset):
        if (form := dataset.annotation(name).form).kind != "text":
            raise UsageError(f"--caption {name}", f"it holds {form}", "Name one that is a text.")
        results = dataset.table(table_name(name))
        results = results.take(pc.index_in(clips["key"], results["key"].combine_chunks()))
        rows = (row for batch in results.to_batches(1024) for row in batch.to_pylist())
        with progress("Reading captions", len(texts), "clips") as advance:
            for clip, row in enumerate(rows):
                if row["shard"]:
                    texts[clip] = dataset.clip(row)[form.member(name)].decode()
                advance(1)
    return pa.array(texts, pa.large_string())


def _only_text(dataset: Dataset) -> str | None:
    """Return the name of the annotation that holds the captions. Raise if several could."""
    names = [name for name, one in dataset.manifest.annotations.items() if one.form.kind == "text"]
    if USUAL_NAME in names:
        return USUAL_NAME
    if len(names) > 1:
        cause = f"it has several annotations that are texts ({', '.join(names)})"
        raise UsageError(dataset.path, cause, f"Choose one, as in --caption {names[0]}.")
    return names[0] if names else None
