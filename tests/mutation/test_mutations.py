"""The quick part of `python -m tests.mutation.run`."""

from importlib.util import find_spec

from tests.support import need_module


def test_no_mutated_file_gives_a_traceback_hangs_or_costs_its_neighbour():
    need_module("resource")
    from tests.mutation.run import FINE, SOUND, SPECIMENS, outcomes

    names = [name for name in SPECIMENS if name != "wad" or find_spec("vizdoom")]
    found = list(outcomes((name, seed) for name in names for seed in [SOUND, *range(20)]))
    assert [one for one in found if one[2] not in FINE] == []
    assert {name for name, _, outcome in found if outcome == "refused"} > {"table", "mp4"}
