"""Delta tables in folders, opened in this process by delta-rs, which needs no Spark session."""

import json
import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, PostCommitHookProperties, QueryBuilder, Schema, WriterProperties, write_deltalake
from upath import UPath

from orders_platform.lakehouse.retention import FOREVER, HOUR, file_retention, log_retention
from orders_platform.lakehouse.store import CREATED_BY, Commit, Where
from orders_platform.model.fields import schema_json

FILE_BYTES = 16 << 20  # a correction rewrites the whole file that holds its order
FENCE = " orders.fence="
SUPPORTED_FEATURES = {
    "appendOnly", "invariants", "checkConstraints", "columnMapping", "timestampNtz", "deletionVectors",
    "changeDataFeed", "generatedColumns", "inCommitTimestamp", "vacuumProtocolCheck", "v2Checkpoint",
}  # fmt: skip


class DeltaFolders:
    def __init__(self, location: Callable[[str], str], before_write: Callable[[], None]) -> None:
        self.location, self.before_write = location, before_write
        self._tables: dict[str, DeltaTable] = {}

    def open(self, table: str) -> DeltaTable:
        """The table at its newest version."""
        if table in self._tables:
            self._tables[table].update_incremental()
        else:
            self._tables[table] = DeltaTable(self.location(table))
        return self._tables[table]

    def forget(self, table: str) -> None:
        self._tables.pop(table, None)

    def supports(self, table: str) -> bool:
        """Whether delta-rs has all the features of the table, as it was last opened."""
        return writer_features(self._tables.get(table) or self.open(table)) <= SUPPORTED_FEATURES

    def create(self, table: str, columns: Mapping[str, Any]) -> None:
        self.before_write()
        self._tables[table] = DeltaTable.create(
            self.location(table), _schema(columns), configuration=CREATED_BY, raise_if_key_not_exists=False
        )

    def add_column(self, table: str, name: str, kind: str) -> None:
        delta = self._open_to_write(table)
        delta.alter.add_columns(_schema({name: kind}).fields, post_commithook_properties=_after_commit(delta))

    def fence(self, table: str) -> None:
        delta = self._open_to_write(table)
        # delta-rs cannot remove a property, so the description changes. A killed fence may have left its mark there.
        description = (delta.metadata().description or "").partition(FENCE)[0]
        for text in (description + FENCE + uuid.uuid4().hex, description):
            delta.alter.set_table_description(text, post_commithook_properties=_after_commit(delta))

    def versions(self, table: str, limit: int) -> list[dict[str, Any]]:
        return [
            {"version": version, "time": datetime.fromtimestamp((millis or 0) / 1000, UTC), "operation": operation}
            for version, millis, operation in self.commits(table, limit)
        ]

    def commits(self, table: str, limit: int) -> list[Commit]:
        """Reads the log itself, because the `history` of delta-rs finds none below a folder with `?` in its name."""
        log, newest, commits = UPath(self.location(table)) / "_delta_log", self.open(table).version(), []
        with suppress(FileNotFoundError):  # the older ones have expired
            for version in range(newest, max(newest - limit, -1), -1):
                actions = map(json.loads, (log / f"{version:020}.json").read_bytes().splitlines())
                info: dict[str, Any] = next((action["commitInfo"] for action in actions if "commitInfo" in action), {})
                commits.append(Commit(version, info.get("timestamp"), info.get("operation")))
        return commits

    def fetch(self, table: str, columns: Sequence[str], where: Where) -> pa.Table:
        delta = self.open(table)
        rows = _select(delta, ", ".join(_identifiers(delta, columns)), where)
        plain = [f.with_type(pa.string()) if pa.types.is_string_view(f.type) else f for f in rows.schema]
        return rows.cast(pa.schema(plain))

    def count(self, table: str, where: Where) -> int:
        return _select(self.open(table), "count(*)", where)[0][0].as_py()

    def record(self, table: str, rows: pa.Table) -> None:
        self.write(self.open(table), rows.to_batches())

    def write(self, delta: DeltaTable, rows: Iterable[pa.RecordBatch], replace_where: str | None = None) -> None:
        """Appends rows, matching columns by name. The same commit removes the rows that `replace_where` picks."""
        self.before_write()
        fields, hooks = pa.schema(delta.schema().to_arrow()), _after_commit(delta)
        stream = pa.RecordBatchReader.from_batches(fields, (fitted(batch, fields) for batch in rows))
        if replace_where:
            write_deltalake(delta, stream, mode="overwrite", predicate=replace_where, post_commithook_properties=hooks)
        else:
            write_deltalake(delta, stream, mode="append", post_commithook_properties=hooks)

    def compact(self, table: str) -> int:
        delta = self._open_to_write(table)
        snappy, hooks = WriterProperties(compression="SNAPPY"), _after_commit(delta)
        done = delta.optimize.compact(
            target_size=FILE_BYTES, writer_properties=snappy, post_commithook_properties=hooks
        )
        if hooks.create_checkpoint:
            delta.create_checkpoint()
        return done["numFilesRemoved"]

    def vacuum(self, table: str) -> int:
        delta = self._open_to_write(table)
        if (seconds := file_retention(delta.metadata().configuration).seconds) == FOREVER:
            return 0
        deleted = delta.vacuum(
            math.ceil(seconds / HOUR),
            dry_run=False,
            enforce_retention_duration=False,  # it would compare with its own reading of the table's retention
            full=True,  # also finds what a killed writer left behind, which no log entry names
            post_commithook_properties=_after_commit(delta),
        )
        return len(deleted)

    def _open_to_write(self, table: str) -> DeltaTable:
        delta = self.open(table)
        self.before_write()  # after opening, so that a later fence is a commit that this write has not seen
        return delta


def writer_features(delta: DeltaTable) -> set[str]:
    """What a writer must support. Before version 7, a protocol lists nothing, and version 6 means identity columns."""
    protocol = delta.protocol()
    return {"identityColumns"} if protocol.min_writer_version == 6 else set(protocol.writer_features or ())


def condition(delta: DeltaTable, where: Where) -> str:
    """`where` in the SQL of delta-rs."""

    def is_in(column: str, wanted: str | Sequence[str]) -> str:
        values = ["'" + value.replace("'", "''") + "'" for value in ([wanted] if isinstance(wanted, str) else wanted)]
        return f"{column} IN ({', '.join(values)})" if values else "false"

    return " AND ".join(map(is_in, _identifiers(delta, where), where.values())) or "true"


def _after_commit(delta: DeltaTable) -> PostCommitHookProperties:
    """Switches off what would expire too early. A checkpoint forgets removed files, and any vacuum then takes them."""
    properties = delta.metadata().configuration
    return PostCommitHookProperties(
        create_checkpoint=not file_retention(properties).is_misread,
        cleanup_expired_logs=False if log_retention(properties).is_misread else None,
    )


def _select(delta: DeltaTable, expressions: str, where: Where) -> pa.Table:
    sql = f"SELECT {expressions} FROM t WHERE {condition(delta, where)}"
    return pa.table(QueryBuilder().register("t", delta).execute(sql).read_all())


def _identifiers(delta: DeltaTable, columns: Iterable[str]) -> list[str]:
    """The columns as the table spells them. Unlike Spark, delta-rs minds the case of a name."""
    spelling = {field.name.lower(): field.name for field in delta.schema().fields}
    return [f'"{spelling[column]}"' for column in columns]


def fitted(rows: pa.RecordBatch, fields: pa.Schema) -> pa.RecordBatch:
    """The rows in these columns, matched by name in any case; null where they have none."""
    given = {name.lower(): column for name, column in zip(rows.column_names, rows.columns, strict=True)}
    columns = [given[f.name.lower()] if f.name.lower() in given else pa.nulls(len(rows), f.type) for f in fields]
    return pa.record_batch(columns, fields.names).cast(fields)


def _schema(columns: Mapping[str, Any]) -> Schema:
    return Schema.from_json(json.dumps(schema_json(columns)))
