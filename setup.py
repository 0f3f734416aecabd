"""The C part of the build; pyproject.toml has the rest."""

import sys
from pathlib import Path

from setuptools import setup

# A build front end does not put the project's folder on the path.
sys.path.insert(0, str(Path(__file__).parent))

from capi.build import EXTENSIONS, BuildLibrary

setup(ext_modules=EXTENSIONS, cmdclass={"build_ext": BuildLibrary})
