"""Builds nnapi_py/lib and nnapi_py/include: everything that a C program needs."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import cffi
from setuptools import Extension
from setuptools.command.build_ext import build_ext

from capi.declarations import as_callbacks, find_functions, read_declarations

_CAPI = Path("capi")
_INCLUDE = Path("include")
_PACKAGE = "nnapi_py.lib"
_CORE = f"{_PACKAGE}._core"
# Sanitizers follow frame pointers to name the host's code that leaked a handle.
_COMPILE_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE=1", "-pthread", "-g0", "-fno-omit-frame-pointer"]


def _sources(folder: str) -> list[str]:
    return sorted(map(str, (_CAPI / folder).glob("*.c")))


def _plain_library(name: str, sources: list[str], libraries: list[str]) -> Extension:
    """A shared library that knows nothing of Python, and exports only what exports.map lists."""
    return Extension(
        f"{_PACKAGE}.{name}",
        sources,
        libraries=libraries,
        extra_compile_args=[*_COMPILE_FLAGS, "-Wextra"],
        extra_link_args=[
            "-pthread",
            f"-Wl,-soname,{name}.so,-z,nodelete,-z,defs,--version-script={_CAPI}/exports.map",
        ],
    )


EXTENSIONS = [
    _plain_library("libneuralnetworks", _sources("front"), ["dl", "m"]),
    _plain_library("libandroid", _sources("android"), []),
    _plain_library("liblog", _sources("log"), []),
    _plain_library("libsync", _sources("sync"), []),
    Extension(_CORE, _sources("core"), extra_compile_args=_COMPILE_FLAGS),
]


class BuildLibrary(build_ext):
    """Generates source from the headers, compiles, and lays the other files beside the result."""

    def get_ext_filename(self, fullname: str) -> str:
        if fullname.rpartition(".")[2].startswith("lib"):
            return fullname.replace(".", "/") + ".so"
        return str(super().get_ext_filename(fullname))  # type: ignore[no-untyped-call]

    def run(self) -> None:
        # Generated files and macros escape the comparison of dates.
        self.force = True
        lib = Path(self.get_ext_fullpath(_CORE)).parent
        lib.mkdir(parents=True, exist_ok=True)
        super().run()
        self._lay_out(lib)

    def build_extensions(self) -> None:
        # The builder's search paths mean nothing where the wheel is installed.
        linker = [word for word in self.compiler.linker_so if "-rpath" not in word]
        self.compiler.set_executable("linker_so", linker)
        generated = Path(self.build_temp, "generated")
        generated.mkdir(parents=True, exist_ok=True)
        self._generate_includes(generated)
        for folder in (_INCLUDE, _CAPI, generated):
            self.compiler.add_include_dir(str(folder))
        super().build_extensions()

    def _generate_includes(self, folder: Path) -> None:
        declarations = read_declarations(_INCLUDE)
        functions = "".join(function.as_macro_call() for function in find_functions(declarations))
        (folder / "functions.inc").write_text(functions, encoding="utf-8")

        ffi = cffi.FFI()
        ffi.cdef(as_callbacks(declarations))
        ffi.cdef((_CAPI / "core/for_python.h").read_text(encoding="utf-8"))
        ffi.set_source(_CORE, '#include "core/core.h"')
        ffi.emit_c_code(str(folder / "cffi_module.inc"))

        strings = {
            "PYTHON_VERSION": sysconfig.get_python_version(),
            "PYTHON_LDVERSION": sysconfig.get_config_var("LDVERSION"),
            "MULTIARCH": sysconfig.get_config_var("MULTIARCH") or "",
            "CORE_FILE": Path(self.get_ext_filename(_CORE)).name,
            "EDITABLE_PYTHON": sys.executable if self.editable_mode else "",
            "BOOTSTRAP_SOURCE": (_CAPI / "core/bootstrap.py").read_text(encoding="utf-8"),
        }
        macros = "".join(
            f"#define {name} {json.dumps(text, ensure_ascii=False)}\n"
            for name, text in strings.items()
        )
        (folder / "build_facts.h").write_text(macros, encoding="utf-8")

    def _lay_out(self, lib: Path) -> None:
        (lib / "declarations.h").write_text(read_declarations(_INCLUDE), encoding="utf-8")
        templates = _CAPI / "package"
        for template in filter(Path.is_file, templates.rglob("*")):
            target = lib / template.relative_to(templates)
            target.parent.mkdir(parents=True, exist_ok=True)
            text = template.read_text(encoding="utf-8")
            version = self.distribution.get_version()
            target.write_text(text.replace("@VERSION@", version), encoding="utf-8")

        include = lib.parent / "include"
        if self.inplace:
            include.unlink(missing_ok=True)
            include.symlink_to(".." / _INCLUDE)
        else:
            shutil.copytree(_INCLUDE, include, dirs_exist_ok=True)
