"""Writes commands.md from the command line's own help: `make docs`."""

import inspect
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
- `info` describes a recording, a folder of them or a dataset. In a folder it counts the same
  footage once, as a build does. `--json` is for programs.
- `labels` prints CSV with a row for each frame, and a column for each channel (a control) and state
  value (such as speed). An unknown value is an empty cell.

## Each command
"""


def page() -> str:
    commands = dict(_commands(typer.main.get_command(app), ""))
    contents = ", ".join(f"[{name}](#{name.replace(' ', '-')})" for name in commands)
    sections = [_section(name, command) for name, command in commands.items()]
    return "\n".join([INTRODUCTION, f"{contents}\n", *sections])


def _commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


def _section(name: str, command: Any) -> str:
    types = get_type_hints(inspect.unwrap(command.callback))
    usage, rows = [f"playshard {name}"], []
    for parameter in command.params:
        written = _written(parameter, types[parameter.name])
        if parameter.required:
            usage.append(written)
        elif not written.startswith("-"):
            usage.append(f"[{written}]")
        meaning = parameter.help
        if parameter.default is not None and parameter.default is not False:
            meaning += f" Default: {parameter.default}."
        cells = (text.replace("|", "\\|") for text in (f"`{written}`", meaning))
        rows.append(f"| {' | '.join(cells)} |")
    lines = [f"## {name}", "", command.help, "", f"    {' '.join(usage)}", ""]
    if rows:
        lines += ["| argument | meaning |", "|---|---|", *rows, ""]
    return "\n".join(lines)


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
