"""Mutate the files of every parser: `python -m tests.mutation.run [--count N] [PARSER...]`.

Each file must be read or refused, within 2 GB and 10 s. Every fiftieth video, log or recording is
also imported or built from a folder, whose other input must come through.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter

from tests.mutation.specimens import SPECIMENS
from tests.mutation.worker import SOUND, ZEROS
from tests.support import ROOT

FINE = ("read", "refused")


def outcomes(trials):
    """Yield each pair of a parser and a seed with its outcome: one of `FINE`, or else the fault."""
    trials, pipe = iter(trials), subprocess.PIPE
    while True:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "tests.mutation.worker", scratch]
            with subprocess.Popen(command, 1, None, pipe, pipe, cwd=ROOT, text=True) as worker:
                for name, seed in trials:
                    print(name, seed, file=worker.stdin)
                    if not (answer := worker.stdout.readline()):
                        yield name, seed, f"it hung or crashed, with status {worker.wait()}"
                        break
                    yield name, seed, json.loads(answer)
                else:
                    return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=", ".join(SPECIMENS))
    parser.add_argument("--count", type=int, default=2000, help="mutations for each parser")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    given = parser.parse_args()
    seeds = [SOUND, *range(given.first, given.first + given.count), ZEROS]
    counts, faults = Counter(), Counter()
    for name, seed, outcome in outcomes((n, s) for n in given.parsers or SPECIMENS for s in seeds):
        counts[name, outcome if outcome in FINE else "faults"] += 1
        if outcome not in FINE:
            kind = name, outcome.rstrip().rpartition("\n")[0] or seed
            faults[kind] += 1
            if faults[kind] == 1:
                print(f"{name}, seed {seed}: {outcome[-1500:]}")
        if seed == ZEROS:
            found = (f"{counts[name, word]:>5} {word}" for word in (*FINE, "faults"))
            print(f"{name:<16}", *found, flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
