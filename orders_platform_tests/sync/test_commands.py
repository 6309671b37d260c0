import dagster as dg
import pytest

from orders_platform import definitions
from orders_platform.errors import SettingsError
from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT


def test_browsing(shop, cli):
    assert cli("databases", "list", "--json").data["databases"] == [{"name": "db", "url": shop.url, "syncs": ["shop"]}]
    assert cli("databases", "test", "db", "--json").data["server"].split()[0] == shop.url.partition(":")[0]
    assert cli("databases", "tables", "db").out == "orders\n"
    assert cli("databases", "describe", "db", "orders", "--json").data["columns"][0]["name"] == "order_id"
    assert cli("databases", "describe", "db", "none", "--json").error["type"] == "NotFound"
    assert "never" in cli("sync", "list").out
    shop.put(1, "1.00", "10:00")
    assert "Would land 1 " in cli("sync", "run", "shop", "--dry-run").out
    shop.sync()
    assert "Landed 1 new or changed row(s) in 1 file(s). The cursor is at 2024-03-05" in cli("sync", "show", "shop").out


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[databases.db]\nurl = "postgresql://me:hunter2@127.0.0.1/db"', "must not hold a password"),
        ('[databases.db]\nurl = "mysql://127.0.0.1/db?password=hunter2"', "must not hold a password"),
        (SYNC_IN + 'to_table = "t"', "exactly one of"),
        (SYNC_IN + 'grain = "line_item"', "only the lines that changed"),
        (SYNC_IN.replace('from_table = "orders"', 'query = "SELECT ${x}"'), r"not under \[parameters\]"),
        (SYNC_IN.replace('from_table = "orders"', """query = "SELECT '${x}'" """), "cannot stand in quotes"),
        (SYNC_IN.replace('from_table = "orders"', """query = "SELECT # it's\\n'${x}'" """), "cannot stand in quotes"),
    ],
)
def test_wrong_settings(project, toml, message):
    project.configure(toml)
    with pytest.raises(SettingsError, match=message) as raised:
        project.settings  # noqa: B018
    assert "hunter2" not in str(raised.value)


def test_syncs_stand_at_both_ends_of_the_asset_graph(shop):
    shop.configure(f'{SYNC_IN}cron = "*/5 * * * *"\n{SYNC_OUT}')
    shop.put(1, "1.00", "10:00")
    defs = definitions.defs
    assert defs.resolve_schedule_def("sync_shop_schedule").job_name == "sync_shop_job"
    everything = dg.AssetSelection.assets("sync_copy").upstream().resolve(defs.resolve_asset_graph())
    config = {"resources": {"orders": {"config": {"DRAFT_ONLY_MODE": False}}}}
    defs.resolve_implicit_global_asset_job_def().execute_in_process(config, asset_selection=list(everything))
    assert shop.report() == {"1": "1.00"}
