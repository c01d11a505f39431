"""The command that tries this machine."""

import typer

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def doctor(obs_port: common.ObsPort = None) -> None:
    """Check whether this machine can record. The output is safe to paste into a bug report."""
    print(f"playshard {playshard.__version__}", flush=True)
    result = playshard.doctor(obs_port=obs_port)
    print(result)
    if not result.ok:
        raise typer.Exit(1)
