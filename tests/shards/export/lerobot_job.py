"""Run in lerobot's environment: save what its loader reads of each export, and train on some.

python lerobot_job.py OUTPUT EXPORT...
"""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.lerobot_train import main

SMALL_POLICY = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": False,
    "pretrained_backbone_weights": "null",
    "chunk_size": 4,
    "n_action_steps": 4,
    "dim_model": 32,
    "dim_feedforward": 32,
}
ONE_STEP = {"steps": 1, "log_freq": 1, "batch_size": 2, "num_workers": 0, "save_checkpoint": False}

output, *exports = map(Path, sys.argv[1:])
for export in exports:
    dataset = LeRobotDataset("local/play", root=export, video_backend="pyav")
    items = [dataset[number] for number in range(len(dataset))]
    columns = {name: [np.array(item[name]) for item in items] for name in items[0]}
    np.savez(output / export.name, **columns)
    if items[0]["action"].ndim:  # The policy needs two channels or more.
        sys.argv[1:] = [
            f"--output_dir={output / 'runs' / export.name}",
            f"--dataset.root={export}",
            "--dataset.repo_id=local/play",
            "--dataset.video_backend=pyav",
            "--dataset.use_imagenet_stats=false",  # So that the export's own are needed.
            *(f"--policy.{name}={value}" for name, value in SMALL_POLICY.items()),
            *(f"--{name}={value}" for name, value in ONE_STEP.items()),
        ]
        main()
