"""Workers that `torchrun` starts, one for each device. They sum their gradients through `torch.distributed`."""

import dataclasses
import datetime
from typing import Any

import torch
from torch import distributed

from zoo.backends.interface import Tensor
from zoo.errors import TrainingError

# The others wait while the chief downloads and prepares the corpus. torchrun ends them all if one dies.
_LONGEST_WAIT = datetime.timedelta(days=7)


@dataclasses.dataclass
class Workers:
    """This process's place among them. It is alone until it joins, whatever groups the user's own program has."""

    index: int = 0
    count: int = 1
    _on_cpu: Any = None

    def join(self, *, on_cuda: bool) -> None:
        try:
            distributed.init_process_group("nccl" if on_cuda else "gloo")
            self._on_cpu = distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        except (ValueError, RuntimeError) as error:
            raise TrainingError(f"The workers cannot be joined: {error}") from None
        self.index, self.count = distributed.get_rank(), distributed.get_world_size()

    def leave(self) -> None:
        """Ends gloo's threads. One that still holds a tensor when Python exits would abort the process."""
        distributed.destroy_process_group()
        self.index, self.count, self._on_cpu = 0, 1, None

    def agree(self, number: int) -> int:
        total = torch.tensor(int(number))
        _sum_in_place(total, self._on_cpu)
        return int(total)

    def add_up(self, tensor: Tensor) -> None:
        """Replaces the tensor with its sum over all workers."""
        if self.count > 1:
            _sum_in_place(tensor, None)

    def copy_chiefs(self, tensors: list[Tensor]) -> None:
        if self.count > 1:
            for tensor in tensors:
                distributed.broadcast(tensor.detach(), src=0)


def _sum_in_place(tensor: Tensor, group: Any) -> None:
    try:
        distributed.all_reduce(tensor, group=group)
    except RuntimeError as error:
        raise TrainingError(f"Another worker has gone: {str(error).splitlines()[0]}") from None


workers = Workers()
