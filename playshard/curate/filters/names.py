"""The names of the filters that a user can turn off. They are the reasons that `build` prints."""

from playshard.curate.filters import FILTERS
from playshard.errors import UsageError
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Filters

# This one ends clips and leaves no frame out, so it is no reason.
TELEPORTS = "teleports"
OPTIONAL = (
    *(one.reason for one in FILTERS),
    *(reason.value for reason in (Reason.REPEATED, Reason.COPY, Reason.SHORT)),
    TELEPORTS,
)


def check_turned_off(filters: Filters) -> None:
    """Refuse a name under `off` that is not that of an optional filter."""
    for name in filters.off:
        subject = f"--no-filter {name.replace(' ', '-')}"
        if name == Reason.TYPING:
            remedy = "If nobody can have typed, set typing = false under a recipe's [filters]."
            raise UsageError(subject, "typed text is kept out for privacy", remedy)
        if name not in OPTIONAL:
            names = ", ".join(sorted(one.replace(" ", "-") for one in OPTIONAL))
            raise UsageError(subject, "no filter has this name", f"Use one of {names}.")
