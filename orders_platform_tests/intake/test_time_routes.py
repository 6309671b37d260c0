"""Many times, which are respelled by the hour, come out as each does by itself."""

from datetime import datetime, timedelta
from random import Random

import pyarrow as pa
import pytest

from orders_platform.intake import time_columns
from orders_platform.intake.discovery import look_up
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.settings.feeds import Feed

SPELLINGS = [
    "%Y-%m-%d %H:%M:%S -0500",
    "%a, %d %b %Y %H:%M:%S +05:30",
    "%m/%d/%Y %I:%M %p",
    "%m/%d/%Y %I:%M:%S.%f %p EST",
    "%d.%m.%Y %H:%M Uhr",
    "%Y:%m:%d %H:%M:%S",
    "%m/%d/%Y 25:%M",
    "%m/%d/%Y %H:61:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "0001-01-01T00:00:00",
    "",
]


@pytest.mark.parametrize("pattern", [None, "%m/%d/%Y %I:%M %p", "%Y:%m:%d %H:%S:%M"])
def test_both_routes_agree(tmp_path, monkeypatch, pattern):
    random = Random(3)
    moments = [datetime(2024, 3, 9) + timedelta(seconds=random.uniform(0, 5 * 86_400)) for _ in range(600)]
    texts = (moment.strftime(random.choice(SPELLINGS)) for moment in moments)
    rows = "".join(f'A,C1,"{text}","{text}"\n' for text in texts)
    (tmp_path / "a.csv").write_text("order_id,customer_id,order_ts,updated_at\n" + rows)

    def read():
        files = [Assignment(0, look_up(str(tmp_path), "a.csv"), 0)]
        batches = read_files(str(tmp_path), files, How([Feed(match="*", timestamp_format=pattern)]))
        return pa.Table.from_batches(batches).select(["order_ts", "updated_at", "problem"]).to_pylist()

    by_the_hour = read()
    monkeypatch.setattr(time_columns, "WORTH_STAND_INS", 10**9)
    assert by_the_hour == read()
    assert sum(bool(row["order_ts"]) for row in by_the_hour) > 100
