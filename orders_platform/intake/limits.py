"""Sizes past which a file is refused. docs/files.md states them."""

MIB = 1 << 20

RECORD_CHARS = 16 * MIB
JSON_DOCUMENT_CHARS = 512 * MIB  # arrays and indented JSON are held in memory; JSON Lines stream
JSON_KEYS = 10_000
UNPACKED_BYTES = 64 << 30
UNPACKED_RATIO = 500  # order files pack 5 to 30 times; applies past UNPACKED_FREE_BYTES
UNPACKED_FREE_BYTES = 64 * MIB
LINES_ABOVE_HEADER = 50

BLOCK_CHARS = 2 * MIB  # what is parsed at a time
