"""Runs a plain function on one worker, for what only the cluster can see."""

from collections.abc import Callable, Iterator

import msgspec
import pyarrow as pa
from pyspark.sql import SparkSession

from orders_platform import errors

PIECE_BYTES = 1 << 20  # Spark Connect limits the size of a row


def on_worker[Result](spark: SparkSession, function: Callable[[], Result], result_type: type[Result]) -> Result:
    """An OrdersError that the function raises is raised here."""

    def call(_: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            reply = msgspec.json.encode({"result": function()})
        except errors.OrdersError as error:
            reply = msgspec.json.encode({"error": [type(error).__name__, error.message, error.hint]})
        for start in range(0, len(reply), PIECE_BYTES):
            yield pa.record_batch({"piece": [reply[start : start + PIECE_BYTES]]})

    pieces = spark.range(0, 1, 1, 1).mapInArrow(call, "piece binary").collect()  # type: ignore[arg-type]
    reply = msgspec.json.decode(b"".join(row[0] for row in pieces))
    if "error" in reply:
        kind, message, hint = reply["error"]
        raise getattr(errors, kind)(f"On the cluster: {message}", hint)
    return msgspec.convert(reply["result"], result_type)
