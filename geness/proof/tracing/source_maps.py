"""Finds the lines of a source file in the script that was compiled from it.

JavaScript counts offsets and columns in UTF-16 units, and so does this module.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping

_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_DIGITS = {character: value for value, character in enumerate(_BASE64)}
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
# vitest and jest put a module inside a function, which starts on its first line and is not in its map.
_WRAPPER = re.compile(r"""'use strict';async \(.*?\)=>\{\{|\(\{"Object\.<anonymous>":function\(.*?\)\{""")


def in_units(text: str) -> str:
    """Returns a text in which each character stands for one UTF-16 unit."""
    return _TWO_UNITS.sub("??", text)


def _line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in _LINE_END.finditer(text))]


def _numbers(segment: str) -> Iterator[int]:
    """Decodes base64 VLQ, in which a digit has five bits and a flag, and a number's lowest bit is its sign."""
    value = shift = 0
    for character in segment:
        digit = _DIGITS[character]
        value |= (digit & 31) << shift
        shift += 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0


class SourceMap:
    def __init__(self, mappings: str, script: str) -> None:
        # For each source's number and line, the offset in the script at which each of its columns first appears.
        self._offsets: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        starts = _line_starts(script)
        wrapper = _WRAPPER.match(script)
        if wrapper:
            starts[0] = wrapper.end()
        source = line = column = 0
        for offset, segments in zip(starts, mappings.split(";"), strict=False):
            for segment in filter(None, segments.split(",")):
                step, *origin = _numbers(segment)
                offset += step
                if origin:
                    source += origin[0]
                    line += origin[1]
                    column += origin[2]
                    self._offsets[source, line + 1].setdefault(column, offset)

    def offsets(self, source: int, columns: Mapping[int, int]) -> dict[int, int]:
        """Returns the offset in the script of the first code at or after each line's column, if any was compiled."""
        found = {}
        for line, column in columns.items():
            offset_by_column = self._offsets.get((source, line), {})
            mapped_columns = sorted(offset_by_column)
            position = bisect_left(mapped_columns, column)
            if position < len(mapped_columns):
                found[line] = offset_by_column[mapped_columns[position]]
        return found
