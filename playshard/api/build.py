"""`playshard.build`. It has a module of its own, so that it imports no other command's code."""

from collections.abc import Mapping, Sequence
from typing import Any

from playshard.api.arguments import (
    ExecutorName,
    Extensions,
    Location,
    Locations,
    WorkerCount,
    chosen_workers,
    command,
    listed,
    names,
    one_path,
    optional_path,
    paths,
)
from playshard.curate.filters.interface import Filter
from playshard.curate.filters.names import check_turned_off
from playshard.errors import UsageError
from playshard.folders import MANIFEST, SOURCES
from playshard.schemas.recipe import Filters
from playshard.shards.builder import run as building
from playshard.shards.builder.run import BuildResult
from playshard.shards.builder.workspace import check_ours
from playshard.shards.dataset import Dataset
from playshard.shards.recipes import load_recipe
from playshard.usercode import load_object


@command
def build(
    recordings: Locations,
    output: Location,
    *,
    preset: str | None = None,
    recipe: Location | None = None,
    profiles: Locations | None = None,
    no_filters: str | Sequence[str] | None = None,
    custom_filters: Extensions = None,
    replace: bool = False,
    change: bool = False,
    discard: bool = False,
    dry_run: bool = False,
    workers: WorkerCount = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    **settings: Any,
) -> BuildResult:
    """Align, anonymize and filter recordings, and write WebDataset shards.

    `settings` are a recipe's fields, such as `fps`, `size` and `maps`. They go over those of the
    `preset` or the `recipe` file. Built again, a dataset grows by what is new, with its own recipe.
    `no_filters` turns filters off by their reasons, such as "idle" and "not playing".
    `profiles` are files from `study`, each for the recordings of its game. The dataset keeps them.
    `replace` builds it anew from the default settings, and `change` from its own. A build that
    would delete annotations, or recordings that are not given again, is refused without `discard`.
    """
    if change and (replace or preset or recipe):
        cause = "--replace, --preset and --recipe start from other settings than the dataset's"
        raise UsageError("--change", cause, "Give one of them.")
    if not isinstance(settings.get("filters", {}), Mapping | Filters):
        remedy = "Give your own filters as custom_filters."
        raise UsageError("filters", "these are the recipe's limits, by name", remedy)
    for field in ("maps", "exclude_maps", "games"):
        settings[field] = listed(settings.get(field))
    for field in ("channels", "state"):
        if isinstance(settings.get(field), str):
            settings[field] = names(settings[field])
    base, target = load_recipe(preset, optional_path(recipe)), one_path(output)
    if not (preset or recipe or replace) and all(
        (target / n).exists() for n in (MANIFEST, SOURCES)
    ):
        check_ours(target)
        base = Dataset.open(target).manifest.recipe
    chosen = base.with_options(**settings)
    if off := listed(no_filters):
        chosen = chosen.with_options(filters={"off": [*chosen.filters.off, *off]})
    check_turned_off(chosen.filters)
    own = [load_object(given, Filter) for given in listed(custom_filters)]
    files = [one_path(given) for given in listed(profiles)]
    sources, anew = paths(recordings), replace or change
    with chosen_workers(workers, executor, ray_address) as pool:
        return building.build(sources, target, chosen, pool, anew, dry_run, own, files, discard)
