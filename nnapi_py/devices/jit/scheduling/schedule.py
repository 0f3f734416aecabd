"""A partition's whole schedule: the calls of each step, and where their buffers are."""

from collections.abc import Iterator, Sequence

from nnapi_py.devices.jit.emitters.kernel import KernelSpec
from nnapi_py.devices.jit.expressions.views import Buffer
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.devices.jit.scheduling.chains import form_chains
from nnapi_py.devices.jit.scheduling.coalescing import coalesce
from nnapi_py.devices.jit.scheduling.control import Control, Failure, Jump, Label
from nnapi_py.devices.jit.scheduling.memory_map import MemoryMap
from nnapi_py.devices.jit.scheduling.shares import ParallelStep, share_out


class Schedule:
    """Chains the builder's stages, removes copies, shares the work out and plans the memory."""

    def __init__(
        self, builder: ScheduleBuilder, callers: Sequence[Buffer], threads: int, planner: str
    ) -> None:
        self.items: list[ParallelStep | Control] = []
        for item in coalesce(form_chains(builder.target, builder.items)):
            if isinstance(item, list):
                self.items += share_out(builder.target, item, threads)
            else:
                self.items.append(item)
        self.memory = MemoryMap(self.items, callers, planner)
        steps = (item for item in self.items if isinstance(item, ParallelStep))
        calls = (call for step in steps for share in step.shares for call in share)
        distinct = {call.kernel.description: call.kernel for call in calls}
        self.kernels: list[KernelSpec] = list(distinct.values())

    def listing(self) -> Iterator[str]:
        """The steps, and then each kernel that they call."""
        numbers = {kernel.description: number for number, kernel in enumerate(self.kernels)}
        labels = {item: at for at, item in enumerate(self.items) if isinstance(item, Label)}
        yield f"arena of {self.memory.arena_bytes} bytes"
        for position, item in enumerate(self.items):
            match item:
                case ParallelStep():
                    yield f"{position}: operations {list(item.operations)}"
                    for thread, share in enumerate(item.shares):
                        used = [numbers[call.kernel.description] for call in share]
                        calls = (f"kernel{n} x {used.count(n)}" for n in dict.fromkeys(used))
                        yield f"  thread {thread}: {', '.join(calls)}"
                case Jump():
                    condition = " unless the flag is set" * bool(item.unless)
                    yield f"{position}: jump to {labels[item.target]}{condition}"
                case Failure():
                    yield f"{position}: fail"
                case _:
                    yield f"{position}: label"
        for description, number in numbers.items():
            yield f"\nkernel{number} = {description}"
