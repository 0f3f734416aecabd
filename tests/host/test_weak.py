import sys

from nnapi_py.host.weak import WeakValues


class Thing:
    pass


def test_a_value_is_found_while_it_lives_and_freeing_it_calls_nothing():
    values, thing, calls = WeakValues(), Thing(), []
    values["key"] = thing
    assert values.get("key") is thing
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame))
    del thing
    sys.setprofile(None)
    assert not calls
    assert values.get("key") is None


def test_the_keys_of_freed_values_do_not_pile_up():
    values, kept = WeakValues(), Thing()
    values["kept"] = kept
    key = object()
    before = sys.getrefcount(key)
    for number in range(1000):
        values[key, number] = Thing()
    assert sys.getrefcount(key) - before < 5
    assert values.get("kept") is kept
