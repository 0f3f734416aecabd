"""What holds for every function: NULLs, bad handles, and the order of freeing."""

import itertools

import pytest

from nnapi_py.abi.exports import missing_exports
from tests.abi.client import FUNCTIONS, HANDLE_TYPES, REFERENCE, Client, add_model, ffi, floats


def parameters(name):
    return ffi.typeof(FUNCTIONS[name]).args


MAY_BE_NULL = {
    (f"Execution_set{side}{source}", 2)
    for side in ("Input", "Output")
    for source in ("", "FromMemory")
}
POINTERS = [
    (name, place)
    for name in FUNCTIONS
    for place, parameter in enumerate(parameters(name))
    if parameter.kind == "pointer" and not name.endswith("_free")
]
HANDLES = [(name, place) for name, place in POINTERS if parameters(name)[place] in HANDLE_TYPES]
FREED_KINDS = [name.removesuffix("_free") for name in FUNCTIONS if name.endswith("_free")]


def one_of_each(c):
    model = add_model(c)
    compilation = c.compile(model)
    return {
        "Model": model,
        "Compilation": compilation,
        "Execution": c.Execution_create(compilation),
        "Burst": c.Burst_create(compilation),
        "Event": c.Event_createFromSyncFenceFd(c.file(floats(0))[0]),
        "Memory": c.memory(floats(0))[0],
        "MemoryDesc": c.MemoryDesc_create(),
        "Device": c.devices()[REFERENCE],
    }


@pytest.fixture(scope="module")
def objects():
    client = Client()
    yield one_of_each(client)
    client.close()


@pytest.fixture(scope="module")
def freed():
    client = Client()
    handles = one_of_each(client)
    client.close()
    return handles


def arguments_with(c, objects, name, place, replacement):
    def plausible(parameter):
        if parameter in HANDLE_TYPES:
            return objects[HANDLE_TYPES[parameter]]
        if parameter.kind == "pointer":
            return ffi.cast(parameter, c.keep(ffi.new("uint64_t[8]")))
        return 1

    arguments = list(map(plausible, parameters(name)))
    arguments[place] = ffi.cast(parameters(name)[place], replacement)
    return arguments


def test_every_function_has_a_body(c):
    c.getDeviceCount()
    assert missing_exports() == []


@pytest.mark.parametrize(("name", "place"), sorted(set(POINTERS) - MAY_BE_NULL))
def test_null_is_refused_before_the_state_is_looked_at(c, refused, objects, name, place):
    with refused("UNEXPECTED_NULL", "is NULL"):
        c.call(name, *arguments_with(c, objects, name, place, 0))


@pytest.mark.parametrize(("name", "place"), HANDLES)
def test_a_bad_handle_is_recognised(c, refused, objects, freed, name, place):
    kind = HANDLE_TYPES[parameters(name)[place]]
    bad = {
        "not from this library": 0x1234,
        "another kind": objects["Burst" if kind == "Model" else "Model"],
        "was freed": freed["Model" if kind == "Device" else kind],
    }
    for cause, handle in bad.items():
        with refused("BAD_DATA", cause):
            c.call(name, *arguments_with(c, objects, name, place, handle))


@pytest.mark.parametrize("kind", FREED_KINDS)
def test_free_accepts_null_and_survives_a_second_call(c, capfd, freed, kind):
    c.call(f"{kind}_free", None)
    assert capfd.readouterr().err == ""
    c.call(f"{kind}_free", freed[kind])
    assert "was freed" in capfd.readouterr().err


def test_the_wrong_free_leaves_the_object_alone(c, capfd):
    model = add_model(c)
    FUNCTIONS["Burst_free"](ffi.cast("void *", model))
    assert "another kind of object (model)" in capfd.readouterr().err
    assert c.compile(model)


def test_a_failed_create_writes_null(c, refused):
    out = ffi.new("ANeuralNetworksCompilation **", ffi.cast("void *", 1))
    with refused("BAD_STATE"):
        c.Compilation_create(c.Model_create(), out)
    assert out[0] == ffi.NULL


@pytest.mark.parametrize("order", list(itertools.permutations(["Model", "Compilation", "Memory"])))
def test_an_execution_outlives_all_that_it_leans_on(c, capfd, order):
    handles = {"Model": add_model(c)}
    handles["Compilation"] = c.compile(handles["Model"])
    handles["Memory"], total = c.memory(floats(0, 0))
    execution = c.execution(handles["Compilation"], [floats(1, 2), floats(3, 4)], [])
    c.Execution_setOutputFromMemory(execution, 0, None, handles["Memory"], 0, 8)
    for kind in order:
        c.call(f"{kind}_free", handles[kind])
    c.Execution_compute(execution)
    assert (total.tolist(), capfd.readouterr().err) == ([4, 6], "")
