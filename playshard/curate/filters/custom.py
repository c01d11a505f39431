"""The user's own filters, and checking what they return."""

import re
from collections.abc import Sequence

import numpy as np

from playshard.curate.filters import FILTERS
from playshard.curate.filters.interface import Filter, Play, Verdict
from playshard.errors import PlayshardError, UsageError
from playshard.schemas.manifest import INDEX_SCHEMA
from playshard.schemas.reasons import Reason
from playshard.usercode import blaming


def check_custom_filters(filters: Sequence[Filter]) -> None:
    reasons = {*Reason, *(shipped.reason for shipped in FILTERS)}
    columns = {*INDEX_SCHEMA.names, *(shipped.score_name for shipped in FILTERS)}
    for own in filters:
        name, reason = type(own).__name__, getattr(own, "reason", None)
        if not isinstance(reason, str) or not 0 < len(reason) <= 64 or reason in reasons:
            remedy = 'Give it a few words that no other filter has, as in reason = "too dark".'
            raise UsageError(name, f"its reason is {reason!r}", remedy)
        if own.score_name is not None:
            if not re.fullmatch(r"\w{1,64}", str(own.score_name)) or own.score_name in columns:
                remedy = "Give it a name that no column of the index has, or None."
                raise UsageError(name, f"its score_name is {own.score_name!r}", remedy)
            columns.add(own.score_name)
        reasons.add(reason)


def custom_verdict(own: Filter, play: Play) -> Verdict:
    subject = f"{play.views[0].folder.path}: the filter {type(own).__name__}"
    with blaming(subject):
        verdict = own.judge(play)
        if not isinstance(verdict, Verdict):
            raise PlayshardError(subject, f"it returned {verdict!r:.60}", "Return a Verdict.")
        drop = np.asarray(verdict.drop, bool)
        score = None if verdict.score is None else np.asarray(verdict.score, np.float32)
    for array in (drop, score):
        if array is not None and array.shape != (len(play),):
            cause = f"it returned the shape {list(array.shape)} for {len(play)} steps"
            raise PlayshardError(subject, cause, "Give one value for each step.")
    return Verdict(drop, score)
