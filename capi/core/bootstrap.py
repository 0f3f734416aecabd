"""The first Python that the library runs. It is compiled into the core, as text."""

import importlib.machinery
import importlib.util
import site
import sys
from collections.abc import Callable
from pathlib import Path


def bootstrap(site_folder: str, embedded: bool) -> Callable[[], None]:
    """Import the package that the library came with and start it. Returns what stops it."""
    if not any(Path(entry).resolve() == Path(site_folder) for entry in sys.path):
        # Installed with --user or --target, and its dependencies with it. A host's own come first.
        if embedded:
            sys.path.insert(0, site_folder)
        site.addsitedir(site_folder)
    if "nnapi_py" not in sys.modules:
        _import_package_from(site_folder)

    from nnapi_py.abi import boot

    package = Path(boot.__file__).parents[1]
    if not package.samefile(Path(site_folder, "nnapi_py")):
        raise ImportError(f"this Python already uses another copy of nnapi-py: {package}")
    boot.start(embedded=embedded)
    return boot.stop


def _import_package_from(folder: str) -> None:
    """Another copy, such as a checkout in the working directory, may come earlier on the path."""
    spec = importlib.machinery.PathFinder.find_spec("nnapi_py", [folder])
    if spec is None or spec.loader is None:
        raise ImportError(f"{folder} does not hold the package nnapi_py")
    package = sys.modules["nnapi_py"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
