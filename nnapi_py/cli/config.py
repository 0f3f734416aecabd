"""`nnapi config`."""

import shlex

import click

from nnapi_py.api.library import get_include, library_path


@click.command("config")
@click.option("--cflags", is_flag=True, help="Compiler flags.")
@click.option("--libs", is_flag=True, help="Linker flags, with the run-time search path.")
@click.option("--android", is_flag=True, help="Also for the NDK's libraries. Alone: all flags.")
@click.option("--library", is_flag=True, help="The path of libneuralnetworks.so.")
@click.option("--pkgconfig-dir", is_flag=True, help="The folder for PKG_CONFIG_PATH.")
@click.option("--cmake-dir", is_flag=True, help="The folder for CMake's nnapi_DIR.")
def command(
    *, cflags: bool, libs: bool, android: bool, library: bool, pkgconfig_dir: bool, cmake_dir: bool
) -> None:
    """Print what a C or C++ build needs.

    Flags share one line, quoted for a shell. Each path has a line of its own.

    \b
    Example:
      cc app.c -o app $(nnapi config --cflags --libs)
    """
    lib = library_path().parent
    paths = [
        (library, library_path()),
        (pkgconfig_dir, lib / "pkgconfig"),
        (cmake_dir, lib / "cmake" / "nnapi"),
    ]
    lines = [str(path) for wanted, path in paths if wanted]
    if android and not (cflags or libs or lines):
        cflags = libs = True

    flags = [f"-I{get_include()}"] if cflags else []
    if cflags and android:
        flags.append("-includeandroid/api-level.h")  # the NDK's compilers define __ANDROID_API__
    if libs:
        flags += [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lneuralnetworks"]
        flags += ["-landroid", "-llog", "-lsync"] if android else []
    if flags:
        lines.insert(0, " ".join(map(_quote, flags)))
    if not lines:
        raise click.UsageError("Give at least one option, such as --cflags or --libs.")
    click.echo("\n".join(lines))


def _quote(flag: str) -> str:
    """Leave letters of any script bare: `$(nnapi config ...)` would not take the quotes off."""
    ascii_part = flag.encode("ascii", "ignore").decode()
    return flag if shlex.quote(ascii_part) == ascii_part else shlex.quote(flag)
