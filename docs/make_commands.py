"""Writes commands.md from the command line's own help: `make docs`."""

import inspect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import typer

from playshard.cli import app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

This page is made from the code by `make docs`. `playshard COMMAND --help` prints the same, and the
[glossary](glossary.md) explains the words.

## How every command behaves

- Results, such as the paths of new recordings, go to standard output, in UTF-8. Progress and
  messages go to standard error.
- The exit status is 0 when all is done, 1 when some input failed and 2 for a usage error. After a
  failure the other inputs are still processed, and each failure is listed with its file, cause and
  remedy. A path that is not there is a failed input in every command.
- Run a command again and it finishes what is missing. It duplicates nothing.
- A file that playshard did not write is never overwritten.

## Shared arguments
"""
# An argument that this many commands have in the same words is explained once.
SHARED_BY = 3
TABLE_HEAD = ["| argument | meaning |", "|---|---|"]


def page() -> str:
    commands = dict(_commands(typer.main.get_command(app), ""))
    uses = Counter(row for command in commands.values() for row in _rows(command).values())
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    sections = [_section(name, command, shared) for name, command in commands.items()]
    return "\n".join([INTRODUCTION, *TABLE_HEAD, *shared, "", *sections])


def _commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


def _rows(command: Any) -> dict[str, str]:
    """Return each argument's row of a table, by the argument as one would type it."""
    types, rows = get_type_hints(inspect.unwrap(command.callback)), {}
    for parameter in command.params:
        written, meaning = _written(parameter, types[parameter.name]), parameter.help
        if parameter.default is not None and parameter.default is not False:
            meaning += f" Default: {parameter.default}."
        cells = (text.replace("|", "\\|") for text in (f"`{written}`", meaning))
        rows[written] = f"| {' | '.join(cells)} |"
    return rows


def _section(name: str, command: Any, shared: list[str]) -> str:
    usage, also, own = [f"playshard {name}"], [], []
    for parameter, (written, row) in zip(command.params, _rows(command).items(), strict=True):
        if parameter.required:
            usage.append(written)
        elif not written.startswith("-"):
            usage.append(f"[{written}]")
        elif row in shared:
            also.append(f"`{written.split()[0]}`")
        if row not in shared:
            own.append(row)
    lines = [f"## {name}", "", f"`{' '.join(usage)}`: {command.help}"]
    if also:
        lines.append(f"Shared options: {', '.join(also)}.")
    return "\n".join([*lines, *(["", *TABLE_HEAD, *own] if own else []), ""])


def _written(parameter: Any, annotation: Any) -> str:
    """As one would type it, such as `--size WxH`."""
    flag = min(parameter.opts, key=len)
    if not flag.startswith("-"):
        return parameter.metavar + ("..." if parameter.nargs == -1 else "")
    value = parameter.metavar or "|".join(_choices(annotation))
    return f"{flag} {value}".strip()


def _choices(annotation: Any) -> tuple[str, ...]:
    for option in (annotation, *get_args(annotation)):
        if get_origin(option) is Literal:
            return get_args(option)
    return ()


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
