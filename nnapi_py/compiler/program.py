"""A model compiled for some devices."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.lowering import Lowered
from nnapi_py.compiler.pipeline import InputTypes, Pipeline
from nnapi_py.compiler.reports import Placement, placements
from nnapi_py.compiler.support import find_support
from nnapi_py.compiler.tiering import compile_in_tiers
from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.levels import LATEST, RELEASES
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device
from nnapi_py.execution.control_flow import Callee
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.plan_cache import PlanCache
from nnapi_py.host import log
from nnapi_py.host.weak import WeakValues
from nnapi_py.ir.constant_pool import ConstantPool
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.order import operation_label
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate


class _Plans:
    """The plans of one model, each compiled when it is first wanted."""

    def __init__(self, spec: ModelSpec, compile_plan: Callable[[InputTypes], Plan]) -> None:
        self.spec = spec
        self.input_types = spec.types(spec.inputs)
        self._compile = compile_plan
        self._specialized = PlanCache()
        self._general: Plan | None = None
        # Keeps the plans of the models that it refers to.
        self.callees: Sequence[Callee] = ()

    @property
    def plan(self) -> Plan:
        """The plan for inputs of any shape that the model declares."""
        if self._general is None:
            self._general = self._compile(self.input_types)
        return self._general

    def plan_for(self, input_types: InputTypes) -> Plan:
        """The plan for inputs of just these types. None is an omitted input."""
        key = tuple(input_types)
        try:
            if key == self.input_types:
                return self.plan
            return self._specialized.get(key, lambda: self._compile(key))
        except BadDataError as error:  # the compilation has succeeded; it is the run that fails
            raise OpFailedError(str(error)) from None


class Program(_Plans):
    """A model compiled for `devices`, or with None for those that the compiler chooses.

    Programs that are given the same `constants` share the weights that they fold.
    """

    def __init__(
        self,
        spec: ModelSpec,
        devices: Sequence[Device] | None,
        settings: Settings,
        constants: ConstantPool | None = None,
    ) -> None:
        self.settings = settings
        log.set_level(settings.log)
        if settings.feature_level < LATEST:
            _require_level(spec, settings.feature_level)
        if settings.scheduler == "heft" and settings.profile is None:
            log.logger.warning("NNAPI_PROFILE is not set, so heft can only go by preference")
        if settings.executor == "parallel":
            # The cores go to the branches.
            settings = replace(settings, threads=settings.threads or 1)
        device_set = DeviceSet.of(devices, settings)
        self._pipeline, cold = (
            Pipeline(spec, tier, settings, _Callees(tier, settings, spec.relaxed), constants)
            for tier in (device_set, replace(device_set, is_cold=True))
        )
        is_tiered = device_set.tiered and settings.executor != "interpreter"
        tiers = partial(compile_in_tiers, spec, cold, self._pipeline)
        super().__init__(spec, tiers if is_tiered else self._pipeline.compile)
        if all(operand.is_static for operand in self.input_types):
            self._general = self._compile(self.input_types)
        else:
            self._pipeline.check_support()
            self.callees = self._pipeline.check_referenced()

    def lower(self, input_types: InputTypes | None = None) -> Lowered:
        """Return the graph and the partitions of the plan that runs these types in the end."""
        return self._pipeline.lower(input_types)

    def placements(self, input_types: InputTypes | None = None) -> list[Placement]:
        """For each operation of the model, which device got it and why no other did."""
        return placements(self.lower(input_types), len(self.spec.operations))

    def as_dot(self, input_types: InputTypes | None = None) -> str:
        """The picture that NNAPI_DUMP_GRAPH draws last."""
        from nnapi_py.ir.dot import as_dot

        return as_dot(self.lower(input_types).graph)


class _Callees:
    """Compiles each referenced model once, however many operations refer to it."""

    def __init__(self, device_set: DeviceSet, settings: Settings, relaxed: bool) -> None:
        self._device_set, self._settings, self._relaxed = device_set, settings, relaxed
        # Weak, because they refer back to this: a cycle would keep their arenas after a free.
        self._compiled = WeakValues[_Plans]()

    def __call__(self, spec: ModelSpec) -> _Plans:
        if (plans := self._compiled.get(spec)) is None:
            # An operation's number is one of the main model's.
            wishes = self._settings.op_device.items()
            settings = replace(
                self._settings, op_device={op: name for op, name in wishes if isinstance(op, str)}
            )
            own = replace(spec, relaxed=spec.relaxed or self._relaxed)
            pipeline = Pipeline(own, self._device_set, settings, self)
            plans = _Plans(own, pipeline.compile)
            try:
                pipeline.check_support()
                plans.callees = pipeline.check_referenced()
            except BadDataError as error:
                raise error.within("a referenced model") from None
            self._compiled[spec] = plans
        return plans


def supported_operations(
    spec: ModelSpec, devices: Sequence[Device], settings: Settings | None = None
) -> list[bool]:
    """For each operation, whether `devices` run it, and all in the models that it refers to.

    One that the compiler works out from constants needs no device.
    """
    device_set = DeviceSet.of(devices, settings or Settings())

    @cache
    def judge(model: ModelSpec) -> list[bool]:
        graph = Graph.from_spec(model)
        propagate(graph)
        verdicts = [True] * len(model.operations)
        for node, names in find_support(graph, model, device_set).options.items():
            inner = (all(judge(value.model)) for value in node.reads if value.model)
            verdicts[node.index] = bool(names) and all(inner)
        return verdicts

    return judge(spec)


def _require_level(spec: ModelSpec, highest: int) -> None:
    for model in spec.walk():
        for index, operation in enumerate(model.operations):
            level, reason = model.need(operation)
            if level > highest:
                needs = "is beyond NNAPI"
                if level in RELEASES:
                    needs = f"needs feature level {level} (Android {RELEASES[level].android})"
                found = f"{operation_label(operation.kind.name, index)} {needs}: {reason}"
                raise BadDataError(f"{found}; NNAPI_FEATURE_LEVEL is {highest}")
