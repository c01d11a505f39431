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
- `info` counts the same footage once, as a build does.
- `labels` prints an unknown value as an empty cell.

## Shared arguments
"""
# An argument that this many commands have in the same words is explained once.
SHARED_BY = 3
TABLE_HEAD = ["| argument | meaning |", "|---|---|"]


def page() -> str:
    commands = dict(_commands(typer.main.get_command(app), ""))
    uses = Counter(
        _row(command, parameter) for command in commands.values() for parameter in command.params
    )
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    sections = [_section(name, command, shared) for name, command in commands.items()]
    return "\n".join([INTRODUCTION, *TABLE_HEAD, *shared, "", *sections])


def _commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


def _section(name: str, command: Any, shared: list[str]) -> str:
    usage, shared_options, own_rows = [f"playshard {name}"], [], []
    for parameter in command.params:
        written, row = _written(command, parameter), _row(command, parameter)
        if parameter.required:
            usage.append(written)
        elif not written.startswith("-"):
            usage.append(f"[{written}]")
        elif row in shared:
            shared_options.append(f"`{written.split()[0]}`")
        if row not in shared:
            own_rows.append(row)
    description = f"`{' '.join(usage)}`: {command.help}"
    if shared_options:
        description += f" It [also](#shared-arguments) takes {', '.join(shared_options)}."
    lines = [f"## {name}", "", description, ""]
    if own_rows:
        lines += [*TABLE_HEAD, *own_rows, ""]
    return "\n".join(lines)


def _row(command: Any, parameter: Any) -> str:
    meaning = parameter.help
    if parameter.default is not None and parameter.default is not False:
        meaning += f" Default: {parameter.default}."
    cells = (text.replace("|", "\\|") for text in (f"`{_written(command, parameter)}`", meaning))
    return f"| {' | '.join(cells)} |"


def _written(command: Any, parameter: Any) -> str:
    """As one would type it, such as `--size WxH`."""
    flag = min(parameter.opts, key=len)
    if not flag.startswith("-"):
        return parameter.metavar + ("..." if parameter.nargs == -1 else "")
    annotation = get_type_hints(inspect.unwrap(command.callback))[parameter.name]
    value = parameter.metavar or "|".join(_choices(annotation))
    return f"{flag} {value}".strip()


def _choices(annotation: Any) -> tuple[str, ...]:
    for option in (annotation, *get_args(annotation)):
        if get_origin(option) is Literal:
            return get_args(option)
    return ()


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
