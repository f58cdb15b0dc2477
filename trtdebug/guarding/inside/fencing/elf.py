"""Reads a library's symbols, its private ones too. The program's Python has no package for that."""

from __future__ import annotations

import struct

_SECTION, _SYMBOL = struct.Struct("<4xI16xQQI20x"), struct.Struct("<I4xQQ")
_SYMBOL_TABLE = 2


def symbols(path: str, part_of_name: str) -> dict[str, tuple[int, int]]:
    """Return the offset and size of each symbol whose name has that part."""
    with open(path, "rb") as file:
        content = file.read()
    first, count = struct.unpack_from("<Q12xH", content, 0x28)
    sections = list(_SECTION.iter_unpack(content[first : first + count * _SECTION.size]))
    found = {}
    for kind, start, size, names in sections:
        for name_at, offset, length in _SYMBOL.iter_unpack(
            content[start : start + size] * (kind == _SYMBOL_TABLE)
        ):
            name_at += sections[names][1]
            name = content[name_at : content.index(0, name_at)].decode(errors="replace")
            if part_of_name in name:
                found[name] = offset, length
    return found
