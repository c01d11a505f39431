"""Run in lerobot's environment: save what its loader reads of each export, and train on the first.

python lerobot_job.py OUTPUT EXPORT...
"""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.lerobot_train import main

output, *exports = map(Path, sys.argv[1:])
for export in exports:
    dataset = LeRobotDataset("local/play", root=export, video_backend="pyav")
    items = [dataset[number] for number in range(len(dataset))]
    np.savez(
        output / export.name, **{name: [np.array(i[name]) for i in items] for name in items[0]}
    )

dataset = {"repo_id": "local/play", "root": exports[0], "video_backend": "pyav"}
policy = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": False,
    "chunk_size": 4,
    "n_action_steps": 4,
}
policy |= {"pretrained_backbone_weights": "null", "dim_model": 32, "dim_feedforward": 32}
run = {"steps": 1, "log_freq": 1, "batch_size": 2, "num_workers": 0, "save_checkpoint": False}
sys.argv[1:] = [
    f"--output_dir={output / 'run'}",
    "--dataset.use_imagenet_stats=false",  # So that the export's own statistics are needed.
    *(f"--dataset.{name}={value}" for name, value in dataset.items()),
    *(f"--policy.{name}={value}" for name, value in policy.items()),
    *(f"--{name}={value}" for name, value in run.items()),
]
main()
