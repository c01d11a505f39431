"""Which of a job's readers this process is. PyTorch is asked only if the user has imported it."""

import sys


def rank_and_ranks() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def worker_and_workers() -> tuple[int, int] | None:
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    return (worker.id, worker.num_workers) if worker else None


def seed_of_workers() -> int:
    """The same in all workers that a DataLoader has started together, and new for the next."""
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    return int(worker.seed - worker.id) if worker else 0
