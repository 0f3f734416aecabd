"""`python -m nnapi_py.cli`."""

from nnapi_py.cli import main

main(prog_name="nnapi")
