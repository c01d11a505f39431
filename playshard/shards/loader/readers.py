"""Find this process's rank and DataLoader worker. PyTorch is asked only if it is imported."""

import sys


def rank_and_ranks() -> tuple[int, int] | None:
    """Return the rank and world size of `torch.distributed`, or None if it is not in use."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def worker_and_workers() -> tuple[int, int] | None:
    """Return this DataLoader worker's number and the count of workers, or None outside one."""
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    return (worker.id, worker.num_workers) if worker else None


def seed_of_workers() -> int:
    """Return a seed that all workers started together share, and that is new at each start."""
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    return int(worker.seed - worker.id) if worker else 0
