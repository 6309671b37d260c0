"""CSV text to chunks of records."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import chain
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.csv_header import Header, find_header, map_columns
from orders_platform.intake.csv_rows import Rows, split_regular, split_tolerant
from orders_platform.intake.fields import Layout, Shape
from orders_platform.intake.json_values import attach_items
from orders_platform.intake.records import Chunk, Refused
from orders_platform.intake.text import require_whole_lines
from orders_platform.settings.model import MANDATORY_FIELDS

TOTALS_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|(gesamt)?summe:?|gesamt:?", re.IGNORECASE)


def read_csv(blocks: Iterator[str], layout: Layout, shape: Shape) -> Iterator[Chunk]:
    shape.dialect["format"] = "csv"
    for first in blocks:
        require_whole_lines(first)
        if header := find_header(first, layout):
            break
        if first.strip(",;| \t\r\n") and not first.lower().startswith("sep="):
            raise Refused("there is no header in its first lines")
    else:
        return
    positions = map_columns(header, layout, shape)
    first_rows = first[header.end : header.end + 4096].splitlines()[:20]
    header.usual_cells = 1 + mode([row.count(header.separator) for row in first_rows if row] or [0])
    for rows in _split(chain([first[header.end :]], blocks), header):
        if (
            rows.columns
            and (chunk := _chunk(_records_only(rows, positions, layout, shape), positions, layout, shape)).size
        ):
            yield chunk


def _split(blocks: Iterator[str], header: Header) -> Iterator[Rows]:
    rest = ""
    for block in blocks:
        require_whole_lines(block)
        rows = split_regular(rest + block, header) or split_tolerant(rest + block, header, is_last=False)
        rest = rows.rest
        yield rows
    if rest:
        yield split_tolerant(rest, header, is_last=True)


def _records_only(rows: Rows, positions: dict[str, int], layout: Layout, shape: Shape) -> Rows:
    """Drops blank rows, totals rows and repeated headers. None has a time, so only rows without one are looked at."""
    times = rows.columns[positions["order_ts"]]
    maybe = pc.invert(pc.match_substring_regex(times, r"[0-9].{5}"))
    suspects = sorted({*pc.indices_nonzero(maybe).to_pylist(), *rows.broken})
    if not suspects:
        return rows
    dropped = []
    taken = pa.array(suspects)
    for position, *cells in zip(suspects, *(column.take(taken).to_pylist() for column in rows.columns), strict=True):
        filled = [cell.strip() for cell in cells if cell.strip()]
        order_id = cells[positions["order_id"]].strip()
        is_totals = bool(filled and TOTALS_LABEL.fullmatch(filled[0])) and order_id in ("", filled[0])
        shape.totals_rows += is_totals
        if is_totals or _is_header(cells, positions, layout) or not (filled or position in rows.broken):
            dropped.append(position)
    if not dropped:
        return rows
    keep = np.ones(len(times), bool)
    keep[dropped] = False
    broken = {position - bisect(dropped, position): why for position, why in rows.broken.items() if keep[position]}
    return Rows([column.filter(keep) for column in rows.columns], broken)


def _is_header(cells: list[str], positions: dict[str, int], layout: Layout) -> bool:
    """Exports that were joined into one file. If their columns differ, the rows below would be misread."""
    found = {field: position for position, cell in enumerate(cells) for field in layout.fields_of(cell)}
    if len(found.keys() & MANDATORY_FIELDS) < 2:
        return False
    if found != positions:
        raise Refused("a second header has other columns than the first; send the exports as separate files")
    return True


def _chunk(rows: Rows, positions: dict[str, int], layout: Layout, shape: Shape) -> Chunk:
    chunk = Chunk(len(rows.columns[0]), {field: rows.columns[position] for field, position in positions.items()})
    if rows.broken:
        # The cells of a broken row may have slipped; only the first is sure.
        broken = np.zeros(chunk.size, bool)
        broken[list(rows.broken)] = True
        for field, position in positions.items():
            if (field, position) != ("order_id", 0):
                chunk.columns[field] = pc.if_else(broken, None, chunk.columns[field])
        for position, (line, problem) in rows.broken.items():
            chunk.reject_line(position, line, problem)
    if "items" in chunk.columns:
        attach_items(chunk, chunk.columns.pop("items").to_pylist(), layout, shape)
    return chunk
