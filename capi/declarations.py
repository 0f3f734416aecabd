"""Reads the headers, the only list of functions and constants, and derives source from them."""

import re
from dataclasses import dataclass
from pathlib import Path

# In the order in which they depend on each other.
_HEADERS = (
    "NeuralNetworksOperations.h",
    "NeuralNetworksTypes.h",
    "NeuralNetworks.h",
    "NeuralNetworksExtensions.h",
    "NeuralNetworksOEM.h",
    "NeuralNetworksEx.h",
)
_FOREIGN_TYPES = "typedef struct AHardwareBuffer AHardwareBuffer;\n"
_NOT_DECLARATIONS = re.compile(r"(?ms)/\*.*?\*/|^#ifdef __cplusplus.*?^#endif|^#[^\n]*")
_PROTOTYPE = re.compile(r"^(\w+) (ANeuralNetworks\w+)\(([^)]*)\);", re.MULTILINE)


@dataclass(frozen=True)
class Function:
    """One prototype of the API."""

    returns: str
    name: str
    parameters: str

    def as_macro_call(self) -> str:
        """A line of functions.inc."""
        names = re.findall(r"[\s*](\w+)(?:,|$)", self.parameters)
        signature = f"{self.name}, ({self.parameters}), ({', '.join(names)})"
        if self.returns == "void":
            return f"PROCEDURE({signature})\n"
        failure = "ANEURALNETWORKS_OP_FAILED" if self.returns == "int" else "0"
        members = self.parameters.replace(",", ";") + ";" if names else ""
        packed = ", ".join(f"call->{name}" for name in names)
        return f"FUNCTION({self.returns}, {signature}, {failure}, {members}, ({packed}))\n"

    def as_callback(self) -> str:
        """The declaration of the function through which cffi calls Python."""
        return f'extern "Python" {self.returns} python_{self.name}({self.parameters});\n'


def read_declarations(include: Path) -> str:
    """The whole API as cffi reads it: without comments and preprocessor lines."""
    text = "".join((include / name).read_text(encoding="utf-8") for name in _HEADERS)
    return _FOREIGN_TYPES + re.sub(r"\s*\n", "\n", _NOT_DECLARATIONS.sub("", text))


def find_functions(declarations: str) -> list[Function]:
    """The prototypes among the declarations."""
    return [
        Function(returns, name, " ".join(parameters.split()))
        for returns, name, parameters in _PROTOTYPE.findall(declarations)
    ]


def as_callbacks(declarations: str) -> str:
    """The same types, with a callback in place of each function."""
    callbacks = "".join(function.as_callback() for function in find_functions(declarations))
    return _PROTOTYPE.sub("", declarations) + callbacks
