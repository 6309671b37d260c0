"""Every value arrives as it was sent. These run on SQLite here, and on each server in databases_live."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orders_platform.sync.browse import columns_of
from orders_platform.sync.database import Database
from orders_platform.sync.drivers.connect import connect

ODD_TEXTS = ["", "NULL", "'); DROP TABLE t; --", "\\", "\\'", '"', "100%", "%s", "${x}", "a\r\nb", "ÿþ", "😀", "),("]
TEXTS = st.sampled_from(ODD_TEXTS) | st.text(st.characters(codec="utf-8", exclude_characters="\0"))


def decimals(digits, places):
    """With the runs of zeros and nines at which PostgreSQL's groups of four digits could go wrong."""
    whole = st.integers(0, 10**digits - 1) | st.text("0019", min_size=1, max_size=digits).map(int)
    return st.builds(lambda sign, number: Decimal(f"{sign}{number}e-{places}"), st.sampled_from("+-"), whole)


COLUMNS = {
    "vat_%": (pa.string(), TEXTS),
    "flag": (pa.bool_(), st.booleans()),
    "count": (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    "ratio": (pa.float64(), st.floats(-1e15, 1e15)),
    "day": (pa.date32(), st.dates()),
    "time": (pa.timestamp("us", "UTC"), st.datetimes(timezones=st.just(UTC))),
    **{f"d{d}_{p}": (pa.decimal128(d, p), decimals(d, p)) for d, p in [(18, 2), (38, 0), (38, 5), (38, 12), (28, 28)]},
}
SCHEMA = pa.schema({name: kind for name, (kind, _) in COLUMNS.items()})
ROWS = st.lists(st.fixed_dictionaries({name: st.none() | values for name, (_, values) in COLUMNS.items()}), max_size=30)


@pytest.fixture
def database(shop):
    return Database(shop.project.settings, "db")


def as_sent(column, kind):
    """Where a database has no such type, it holds the value as text, as 0 or 1, or as a time in UTC."""
    if pa.types.is_timestamp(kind) and not getattr(column.type, "tz", None):
        column = column.cast(pa.timestamp("us"))
    if pa.types.is_decimal(kind):
        return pa.array([None if value is None else Decimal(value) for value in column.to_pylist()], kind)
    return column.cast(kind)


def test_rows_come_back_as_they_were_written(shop, database):
    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @example([dict.fromkeys(COLUMNS) | {"vat_%": text} for text in ODD_TEXTS], False)
    @example([dict.fromkeys(COLUMNS) | {"time": datetime(1969, 12, 31, 23, 59, 59, 1, UTC)}], True)
    @given(ROWS, st.booleans())
    def check(rows, has_our_types):
        sent = pa.Table.from_pylist(rows, SCHEMA).append_column("n", pa.array(range(len(rows)), pa.int64()))
        shop.sql("DROP TABLE IF EXISTS t")
        with database.engine() as engine:
            with connect(engine, database, read_only=False) as writer:
                columns = (f"{writer.quoted(field.name)} {writer.column_type(field)}" for field in sent.schema)
                writer.execute(f"CREATE TABLE t ({', '.join(columns)})")
                writer.insert("t", sent, has_our_types)
                writer.commit()
            with connect(engine, database, read_only=True) as reader:
                batches = list(reader.batches("SELECT * FROM t"))
        found = [pa.table({f.name: as_sent(b[f.name], f.type) for f in sent.schema}) for b in batches]
        assert pa.concat_tables([sent.slice(0, 0), *found]).sort_by("n").to_pylist() == sent.to_pylist()

    check()


def test_a_column_that_the_sync_created_is_found_to_keep_its_values(shop, database):
    schema = SCHEMA.append(pa.field("clock", pa.timestamp("us")))
    with database.engine() as engine, connect(engine, database, read_only=False) as writer:
        columns = (f"{writer.quoted(field.name)} {writer.column_type(field)}" for field in schema)
        writer.execute(f"CREATE TABLE t ({', '.join(columns)})")
        writer.commit()
        found = columns_of(engine, "t")
    assert [
        column.name for column in found if writer.keeps(column.type, schema.field(column.name).type)
    ] == schema.names


@pytest.mark.parametrize("kind", [pa.int64(), pa.decimal128(19)], ids=str)
def test_a_delete_takes_only_the_rows_of_its_keys(shop, database, kind):
    texts = ODD_TEXTS + [f"{n}" for n in range(3000)]
    parts = pa.array([2**62] * len(texts) + [2**62 + 1] * len(texts)).cast(kind)
    rows = pa.table({"id": texts * 2, "part": parts})
    with database.engine() as engine, connect(engine, database, read_only=False) as writer:
        text, number = (writer.column_type(field, rows.column_names) for field in rows.schema)
        writer.execute(f"CREATE TABLE t (id {text}, part {number}, PRIMARY KEY (id, part))")
        writer.insert("t", rows)
        writer.delete("t", rows.slice(0, len(texts)))
        writer.commit()
    left = [(text, int(part)) for text, part in shop.sql("SELECT id, part FROM t")]
    assert sorted(left) == sorted((text, 2**62 + 1) for text in texts)
