"""Keeps the most recently used plans, within a budget of bytes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock

from nnapi_py.execution.plan import Plan

BUDGET_BYTES = 256 << 20
# The budget is at least this many times the largest plan, so that large plans can alternate.
_LARGEST_PLANS = 4


class PlanCache:
    """Threads may share it. Two that miss at once both compile."""

    def __init__(self) -> None:
        self._plans = OrderedDict[Hashable, Plan]()
        self._lock = Lock()

    def get(self, key: Hashable, compile_plan: Callable[[], Plan]) -> Plan:
        """Return the plan stored under `key`, compiling it if there is none."""
        with self._lock:
            if plan := self._plans.get(key):
                self._plans.move_to_end(key)
                return plan
        plan = compile_plan()
        with self._lock:
            self._plans[key] = plan
            sizes = [kept.nbytes for kept in self._plans.values()]
            excess = sum(sizes) - max(BUDGET_BYTES, _LARGEST_PLANS * max(sizes))
            while excess > 0:
                excess -= self._plans.popitem(last=False)[1].nbytes
        return plan
