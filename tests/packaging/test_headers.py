"""The headers are the only list of the API, and its manual."""

import re

import pytest

import nnapi_py as nn
from nnapi_py.core import codes, levels
from tests.native import LIB, tool

INCLUDE = nn.get_include()
HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h"))
API = "".join(path.read_text() for path in INCLUDE.glob("*.h"))
FUNCTIONS = set(re.findall(r"^\w+ (ANeuralNetworks\w+)\(", API, re.MULTILINE))

# The Python enumeration: the C ones that it joins, and what it drops from their names.
ENUMERATIONS = {
    codes.OperandCode: (["OperandCode"], ""),
    codes.OperationCode: (["OperationCode", "OperationCodeEx"], ""),
    codes.ResultCode: (["ResultCode"], ""),
    codes.FuseCode: (["FuseCode"], "FUSED_"),
    codes.PaddingCode: (["PaddingCode"], "PADDING_"),
    codes.PreferenceCode: (["PreferenceCode"], "PREFER_"),
    codes.PriorityCode: (["PriorityCode"], "PRIORITY_"),
    codes.DeviceTypeCode: (["DeviceTypeCode"], "DEVICE_"),
    codes.DurationCode: (["DurationCode"], ""),
}


def constants(*c_types):
    ffi, _ = nn.cffi_library()
    return {name: code for each in c_types for name, code in ffi.typeof(each).relements.items()}


@pytest.mark.parametrize("enumeration", ENUMERATIONS, ids=lambda each: each.__name__)
def test_python_enumerations_match_the_headers(enumeration):
    _, lib = nn.cffi_library()
    c_types, prefix = ENUMERATIONS[enumeration]
    in_python = {
        f"ANEURALNETWORKS_{prefix}{name}": member
        for name, member in enumeration.__members__.items()
        if member not in range(codes.OperandCode.EXTENSION, codes.OperationCode.CAST_EX)
    }
    assert in_python == {name: getattr(lib, name) for name in in_python | constants(*c_types)}


def test_feature_levels_match_the_headers():
    assert constants("FeatureLevelCode") == {
        f"ANEURALNETWORKS_FEATURE_LEVEL_{level}": release.code
        for level, release in levels.RELEASES.items()
    }


@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")], ids="".join)
def test_each_header_compiles_alone(language):
    strict = "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-Wno-unused-function"
    assert tool("cc", "-fsyntax-only", *strict, "-x", *language, *HEADERS, cwd=INCLUDE) == ""


def test_each_function_and_operation_has_a_comment():
    commented = set(re.findall(r"\*/\n\s*(?:\w+ )?(\w+)(?:\(| =)", API))
    assert (FUNCTIONS | constants("OperationCode", "OperationCodeEx").keys()) - commented == set()


def test_the_library_exports_the_api_and_nothing_else():
    symbols = tool("nm", "--dynamic", "--defined-only", "--portability", nn.library_path())
    assert {line.split()[0] for line in symbols.splitlines()} == FUNCTIONS


@pytest.mark.parametrize("library", sorted(path.name for path in LIB.glob("lib*.so")))
def test_a_library_is_found_by_its_name_and_is_tied_to_no_python(library):
    dynamic_section = tool("readelf", "--dynamic", LIB / library)
    assert f"[{library}]" in dynamic_section
    assert not re.search("libpython|RPATH|RUNPATH", dynamic_section)
