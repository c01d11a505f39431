"""One rank of a real training job: `RANK FOLDER DATASET...`. It prints the samples that it got."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader

import playshard

if __name__ == "__main__":
    rank, folder, *datasets = sys.argv[1:]
    # Loaded before there is a process group, and read by workers that are in none.
    loaders = [playshard.load(path, 5, 2, shuffle=True) for path in datasets]
    meeting = (Path(folder) / "meeting").as_uri()
    distributed.init_process_group("gloo", meeting, timedelta(seconds=300), 2, int(rank))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(5, 1))
    seen = []
    for data, start in zip(loaders, (None, "spawn"), strict=True):
        workers = {"num_workers": 1 if start else 2, "multiprocessing_context": start}
        batches = DataLoader(data, batch_size=4, persistent_workers=True, **workers)
        for epoch in range(2):
            data.set_epoch(epoch)
            seen.append([])
            for batch in batches:
                # Hangs if the other rank has no batch for this step.
                model(batch["actions"][..., 0, 0]).sum().backward()
                seen[-1] += batch["index"].tolist()
            assert len(seen[-1]) == len(data)
    print(json.dumps(seen))
    distributed.destroy_process_group()
