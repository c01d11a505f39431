"""The command that tries this machine."""

import typer

import playshard

app = typer.Typer()


@app.command()
def doctor() -> None:
    """Try whether this machine can record. The output is safe to paste into a bug report."""
    print(f"playshard {playshard.__version__}", flush=True)
    result = playshard.doctor()
    print(result)
    if not result.ok:
        raise typer.Exit(1)
