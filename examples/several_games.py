"""Train the model of world_model.py on several games at once, in ranks that can be killed.

pip install ".[torch]"
torchrun --nproc-per-node 2 examples/several_games.py doom arena --weights 3 1 --checkpoint run.pt

The datasets need one size and rate. Run it again, and it goes on from its checkpoint.
"""

import argparse
import json
from pathlib import Path

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torchdata.stateful_dataloader import StatefulDataLoader
from world_model import BATCH, LEARNING_RATE, WINDOW, NextFrame, error

import playshard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--weights", nargs="+", type=float)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--meeting", default="env://", help="where the ranks find each other")
    options = parser.parse_args()
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", options.meeting)
    rank = distributed.get_rank()

    data = playshard.load(options.datasets, WINDOW, 1, shuffle=True, weights=options.weights)
    batches = StatefulDataLoader(data, batch_size=BATCH)  # type: ignore[arg-type]
    model = DistributedDataParallel(NextFrame(len(data.channels)))
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    parts = {"model": model, "optimizer": optimizer, "batches": batches}
    first_epoch = step = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        first_epoch, step = saved["epoch"], saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for epoch in range(first_epoch, options.epochs):
        data.set_epoch(epoch)
        for batch in batches:
            # A mouse's counts are far larger than a button's 1.
            batch["actions"] = batch["actions"].asinh()
            optimizer.zero_grad()
            (loss := error(model, batch, "true")).backward()
            optimizer.step()
            step += 1
            used = {name: batch[name].tolist() for name in ("dataset", "index")}
            line = json.dumps({"rank": rank, "step": step, "loss": loss.item(), **used})
            print(f"{line}\n", end="", flush=True)  # In one write, as the ranks share a terminal.
            if rank == 0:  # One rank's state serves all.
                states = {name: part.state_dict() for name, part in parts.items()}
                partial = options.checkpoint.with_suffix(".partial")
                torch.save({"epoch": epoch, "step": step, **states}, partial)
                partial.replace(options.checkpoint)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
