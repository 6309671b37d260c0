"""Reads the JSON records that share a form without making Python objects of them, and with every digit as it was."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.chunks import Chunk, Items
from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.formats.json_form import SPACE, Form, Place
from orders_platform.intake.values.amounts import PLAIN_LENGTH
from orders_platform.model.fields import ITEM_FIELDS

PUNCTUATION = '":,{}[] \t\r\n'


class Block:
    """JSON texts that stand end to end in one buffer."""

    def __init__(self, data: bytes | bytearray, bounds: np.ndarray) -> None:
        self.data, self.bounds = data, bounds
        self.texts = _cut(data, bounds, pa.binary())

    @classmethod
    def of_texts(cls, texts: list[Any]) -> "Block":
        return cls(b"".join(texts), np.cumsum([0, *map(len, texts)]))

    @classmethod
    def of_lines(cls, data: bytearray) -> "Block":
        """Each line keeps the line breaks that follow it."""
        codes = np.frombuffer(data, np.uint8)
        breaks = np.flatnonzero((codes == 10) | (codes == 13) if b"\r" in data else codes == 10)
        starts = breaks[np.diff(breaks, append=len(data)) > 1] + 1
        return cls(data, np.concatenate([[0], starts, [len(data)]]))

    def at(self, positions: np.ndarray) -> list[bytes]:
        return [text.rstrip(b"\r\n") for text in self.texts.take(positions).to_pylist()]

    def have_form(self, positions: np.ndarray, form: Form) -> np.ndarray:
        texts = self.texts if len(positions) == len(self.texts) else self.texts.take(positions)
        return np.asarray(pc.match_substring_regex(texts, rf"\A{SPACE}{form.pattern}{SPACE}\z"))

    def read(self, positions: np.ndarray, form: Form, layout: Layout) -> Chunk:
        """The records at these positions, which all have this form."""
        firsts = self._pieces[1]
        starts = firsts[positions] + 1  # what stands before the first quote does not count
        of_items = firsts[positions + 1] - starts - form.pieces
        columns = {
            field: self._column(starts + of_items if form.items and place.piece >= form.items.start else starts, place)
            for field, place in form.places.items()
        }
        chunk = Chunk(len(positions), columns)
        _note_numbers(chunk, form.places, {*layout.amounts, *ITEM_FIELDS})
        if items := form.items:
            counts = of_items // items.pieces
            earlier = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)  # of the same order
            starts = np.repeat(starts + items.start, counts) + earlier * items.pieces
            chunk.items = Items(counts, {field: self._column(starts, place) for field, place in items.places.items()})
            _note_numbers(chunk.items, items.places, {*ITEM_FIELDS})
        return chunk

    @cached_property
    def _pieces(self) -> tuple[pa.Array, np.ndarray]:
        """The texts, cut before each quote; and the first piece of each text."""
        is_cut = np.frombuffer(self.data, np.uint8) == ord('"')
        is_cut[self.bounds[:-1]] = True
        cuts = np.flatnonzero(is_cut)
        return _cut(self.data, np.append(cuts, len(self.data)), pa.string()), np.searchsorted(cuts, self.bounds)

    def _column(self, starts: np.ndarray, place: Place) -> pa.Array:
        values = pc.ascii_trim(self._pieces[0].take(starts + place.piece), '"' if place.is_text else PUNCTUATION)
        if not place.is_text and (is_null := pc.equal(values, "null")).true_count:
            return pc.if_else(is_null, None, values)
        return values


def _cut(data: bytes | bytearray, offsets: np.ndarray, kind: pa.DataType) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers)


def _note_numbers(holder: Chunk | Items, places: dict[str, Place], amounts: set[str]) -> None:
    """The form has checked how its numbers are spelled, so nothing need look at them again."""
    for field in amounts & places.keys():
        values, is_text = holder.columns[field], places[field].is_text
        if not (is_text and pc.match_substring_regex(values, "[.,]").true_count):
            holder.numbers.add(field)
        if not is_text and (pc.max(pc.binary_length(values)).as_py() or 0) <= PLAIN_LENGTH:
            holder.plain.add(field)
