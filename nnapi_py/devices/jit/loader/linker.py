"""Links LLVM's object files into executable memory, without LLVM.

Kernels have no variables, and call nothing but the C library, so a few relocations are enough.
"""

import ctypes
import mmap
import platform
import struct
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from nnapi_py.core.alignment import ALIGNMENT
from nnapi_py.core.errors import OpFailedError

_SECTION_TABLE = struct.Struct("<40xQ12xH")  # its offset and its length, in the file's header
_SECTION = struct.Struct("<4xI16xQQII16x")
_SYMBOL = struct.Struct("<I2xHQ8x")
_RELOCATION = struct.Struct("<QIIq")
_WORD = struct.Struct("<I")
_SYMBOL_TABLE, _RELOCATION_TABLE = 2, 4

# The C library may be too far away for a call, so a call goes to a jump to the next 8 bytes.
_JUMPS = {"x86_64": "ff25020000000000", "aarch64": "5000005800021fd6"}
_JUMP_BYTES, _MAX_IMPORTS = 16, 16
_libraries = ctypes.CDLL("libm.so.6", use_errno=True)


def _page_distance(target: int, place: int) -> int:
    pages = (target >> 12) - (place >> 12)
    return (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5


def _within_page(scale: int) -> Callable[[int, int], int]:
    return lambda target, _: (target & 0xFFF) >> scale << 10


# By the ELF number of a relocation: the bits to set in the word at `place`, to refer to `target`.
_RELOCATIONS: dict[int, Callable[[int, int], int]] = {
    # x86-64: data and calls.
    **dict.fromkeys((2, 4), lambda target, place: (target - place) % 2**32),
    # AArch64: jumps and calls, a page, and within it an address or a load of 1 to 16 bytes.
    **dict.fromkeys((282, 283), lambda target, place: (target - place >> 2) % 2**26),
    275: _page_distance,
    277: _within_page(0),
    **{number: _within_page(scale) for scale, number in enumerate((278, 284, 285, 286, 299))},
}


class _Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int
    info: int


class LinkedCode:
    """Some object files, which stay executable for as long as this object lives.

    `symbols` has the addresses of each one's functions, by name.
    """

    def __init__(self, objects: Sequence[bytes]) -> None:
        sizes = (len(each) + -len(each) % ALIGNMENT for each in objects)
        *starts, self.size = accumulate(sizes, initial=_JUMP_BYTES * _MAX_IMPORTS)
        self._memory = mmap.mmap(-1, self.size, mmap.MAP_PRIVATE)
        self._base = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._imports: dict[str, int] = {}
        self.symbols = [self._link(*each) for each in zip(objects, starts, strict=True)]
        protection = mmap.PROT_READ | mmap.PROT_EXEC
        if _libraries.mprotect(ctypes.c_void_p(self._base), ctypes.c_size_t(self.size), protection):
            raise OpFailedError("the system does not let this process run generated code")

    def _link(self, code: bytes, start: int) -> dict[str, int]:
        """Sections are aligned within the file, so the file is loaded as it is."""
        self._memory[start : start + len(code)] = code
        table, count = _SECTION_TABLE.unpack_from(code)
        headers = _SECTION.iter_unpack(code[table : table + count * _SECTION.size])
        sections = [_Section(*header) for header in headers]

        def contents(section: _Section) -> bytes:
            return code[section.offset : section.offset + section.size]

        (symbols,) = (section for section in sections if section.kind == _SYMBOL_TABLE)
        strings, names, addresses = contents(sections[symbols.link]), [], []
        for at, home, value in _SYMBOL.iter_unpack(contents(symbols)):
            names.append(strings[at : strings.index(0, at)].decode())
            if 0 < home < count:
                addresses.append(self._base + start + sections[home].offset + value)
            else:
                addresses.append(self._import(names[-1]) if at and not home else 0)
        for section in (each for each in sections if each.kind == _RELOCATION_TABLE):
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(contents(section)):
                at = start + sections[section.info].offset + offset
                bits = _RELOCATIONS[kind](addresses[symbol] + addend, self._base + at)
                _WORD.pack_into(self._memory, at, _WORD.unpack_from(self._memory, at)[0] | bits)
        return dict(zip(names, addresses, strict=True))

    def _import(self, name: str) -> int:
        at = self._imports.setdefault(name, len(self._imports) * _JUMP_BYTES)
        assert at < _JUMP_BYTES * _MAX_IMPORTS
        jump = bytes.fromhex(_JUMPS[platform.machine()])
        self._memory[at : at + _JUMP_BYTES] = jump + bytes(_libraries[name])
        return self._base + at
