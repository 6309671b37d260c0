"""`orders erase`, on a warehouse that has the id in every kind of place."""

import csv
import os
import signal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from orders_platform.changes.erasure import landed_files, tables
from orders_platform.cli.main import run
from orders_platform.control import erasure
from orders_platform.errors import Blocked
from orders_platform.lakehouse import table_history
from orders_platform_tests.pipeline.interrupting import FORKS, exit_code
from orders_platform_tests.pipeline.test_their_tables import REPLACE, contents, definition, their_table
from orders_platform_tests.project import TS, order, sheet
from orders_platform_tests.stored_bytes import files_with
from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT, Shop

ANN = "ann.müller@example.com"
OTHER = "jo.ann.miller@example.com"
HEAD = "order_id,customer_id,order_ts,currency,total_amount,note\n"
LATER = "2024-03-09T10:00:00Z"


def stored_with(project, text):
    return [file for file in files_with(project.folder, text) if not file.startswith("data/raw/")]


def customers(project, table="fact"):
    return {row["order_id"]: row["customer_id"] for row in project.rows(table)}


def open_rejects(cli):
    with open(cli("quarantine", "export", "--json").data["path"], encoding="utf-8-sig") as file:
        order_ids = sorted(row["order_id"] for row in csv.DictReader(file))
    os.unlink(file.name)
    return order_ids


@pytest.mark.slow
def test_an_address_is_gone_from_every_byte_and_stays_gone(project, cli):
    project.configure('[extra_columns]\nnote = "string"\n')
    first = (
        f"{HEAD}A,{ANN},{TS},EUR,1.00,\nA,{ANN},{TS},EUR,10.00,{ANN}\nB,{OTHER},{TS},EUR,20.00,a gift for {ANN}.\n"
        f"C,{ANN.title()},{TS},EUR,30.00,\nD,{ANN},never,EUR,40.00,\nE,C9,{TS},{ANN},{ANN},\nF,{ANN},{TS},EUR,5,a,b,c\n"
        f"{ANN},C9,soon,EUR,1.00,\nG,{ANN},{TS},EUR,70.00,\nH,{ANN},{TS},EUR,80.00,\n"
    )
    project.drop("1.csv", first)
    project.drop("2.jsonl", order("J", customer_id=ANN, total_amount=7) + order("K", customer_id=ANN)[:-9] + "\n")
    project.drop("3.csv", f"{HEAD}Z,C9,{TS},EUR,1.00,\n")
    project.run()
    refunds = f"{HEAD}G,{ANN},{LATER},EUR,-7.00,\nH,{ANN},{LATER},EUR,-8.00,\n"
    project.drop("4.csv", refunds.replace("EUR,-", "USD,"))
    assert project.run().records.held == 2
    assert cli("quarantine", "dismiss", "D", "G").code == 0
    assert cli("retract", "C", "--yes").code == 0
    totals, before = project.totals(), cli("reconcile", "--json").data
    places = stored_with(project, ANN)
    assert {"_delta_log", ".dagster"} <= {part for place in places for part in place.split("/")}

    planned = cli("erase", ANN, "--dry-run", "--json").data
    assert stored_with(project, ANN) == places
    done = cli("erase", ANN, "--yes", "--json").data
    token = done["token"]
    assert done == planned | {"token": token}
    assert (done["source_files"], done["not_reached"]) == (["1.csv", "2.jsonl", "4.csv"], [])
    assert stored_with(project, ANN) == []
    assert customers(project) == {"A": token, "B": OTHER, "G": token, "H": token, "J": token, "Z": "C9"}
    assert {row["note"] for row in project.rows()} == {token, f"a gift for {token}.", None}
    assert (project.totals(), cli("reconcile", "--json").data) == (totals, before)
    with pytest.raises(Exception, match="(?i)version|log"):
        DeltaTable(project.table_path(), version=1).file_uris()

    again = project.run(reprocess=True)
    assert (again.effect.new, again.effect.replaced, again.records.held) == (0, 0, 2)
    assert open_rejects(cli) == ["", "E", "F", "H", token]  # D and G are still dismissed
    assert stored_with(project, ANN) == []
    assert project.totals() == totals


@pytest.mark.slow
def test_changed_columns_the_bin_a_waiting_draft_and_an_accepted_record(project, cli):
    project.configure('[extra_columns]\nnote = "string"\n')
    project.drop(
        "1.csv", f"{HEAD}A,{ANN},{TS},EUR,1,{ANN}\nA,{ANN},{TS},EUR,2,{ANN}\nB,{ANN},{TS},EUR,3,\nC,{ANN},x,,,\n"
    )
    project.run()
    other_order = f"{HEAD}B,{ANN},{LATER},USD,4,\n"
    project.drop("2.csv", other_order)
    project.run()
    assert cli("quarantine", "accept", "B", "--promote").code == 0
    project.configure('[extra_columns]\nremark = "string"\n')
    assert cli("tables", "rename-column", "note", "remark", "--yes").code == 0
    project.drop("3.jsonl", order("A", customer_id=ANN, total_amount=5, remark=ANN))
    waiting = project.run(promote=False)
    assert cli("tables", "recycle", "fact_orders_quarantine", "--yes").code == 0

    token = cli("erase", ANN, "--yes", "--json").data["token"]
    assert stored_with(project, ANN) == []
    assert cli("tables", "restore", "fact_orders_quarantine", "--yes").code == 0
    assert cli("promote", waiting.job_run_id).code == 0
    assert project.totals() == {"A": "5.00", "B": "4.00"}
    assert cli("revert", waiting.job_run_id, "--yes").code == 0
    assert {row["remark"] for row in project.rows()} == {token, None}
    assert cli("rebuild", "--yes", "--json").data["corrected"] == 0
    project.drop("4.csv", other_order + f"B,{ANN},{TS},EUR,3,\n")
    project.run()
    assert (project.totals(), open_rejects(cli)) == ({"A": "5.00", "B": "4.00"}, ["C"])
    assert stored_with(project, ANN) == []


@pytest.mark.slow
def test_an_unknown_id_a_guest_and_a_second_erasure(project, cli):
    project.drop("1.jsonl", order("7", customer_id="7", total_amount=7) + order("8", customer_id="17", total_amount=7))
    project.run()
    version = DeltaTable(project.table_path()).version()
    assert [cli("erase", given, "--yes", "--json").error["type"] for given in ("1", "GUEST")] == [
        "NotFound",
        "SettingsError",
    ]
    assert DeltaTable(project.table_path()).version() == version
    tokens = [cli("erase", given, "--yes", "--json").data["token"] for given in ("7", "17", "7")]
    assert tokens[0] == tokens[2] != tokens[1]
    assert project.run(reprocess=True).effect.unchanged == 2
    assert (customers(project), project.totals()) == ({"7": tokens[0], "8": tokens[1]}, {"7": "7.00", "8": "7.00"})


@pytest.mark.slow
def test_their_table_keeps_its_definition_and_history_and_an_append_only_draft_brings_nothing_back(project, cli):
    delta = their_table(project, ["T"], partition_by=["Region"])
    without_batch = [{"ORDER_ID": "U", "customer_id": "C1"}, {"ORDER_ID": "V", "customer_id": "C2"}]
    write_deltalake(delta, pa.Table.from_pylist(without_batch, pa.schema(delta.schema().to_arrow())), mode="append")
    project.configure(REPLACE)
    project.drop("a.csv", sheet(A=1))
    project.run()
    DeltaTable(project.table_path("draft")).alter.set_table_properties({"delta.appendOnly": "true"})
    before = definition(project), contents(project)

    done = cli("erase", "C1", "--yes", "--json").data
    expected = dict.fromkeys("ATU", done["token"]) | {"V": "C2"}
    assert (definition(project), contents(project)) == before
    assert len(DeltaTable(project.table_path(), version=1).file_uris()) == 1
    said = " ".join(done["not_reached"])
    assert "fact_orders stays, as the platform did not create it" in said and "append-only, so 1 row(s)" in said
    assert cli("rebuild", "--yes", "--json").data["corrected"] == 0
    assert project.run(reprocess=True).effect.unchanged == 1
    assert {row["ORDER_ID"]: row["customer_id"] for row in project.rows()} == expected


@pytest.mark.slow
def test_an_append_only_destination_keeps_the_id_and_gets_no_order_twice(project, cli):
    their_table(project, ["T"], configuration={"delta.appendOnly": "true"})
    project.drop("a.csv", sheet(A=1))
    project.run()
    done = cli("erase", "C1", "--yes", "--json").data
    assert "fact_orders is append-only, so 2 row(s) keep the id" in " ".join(done["not_reached"])
    assert project.run(reprocess=True).effect.unchanged == 1
    assert [row["customer_id"] for row in project.rows()] == ["C1", "C1"]
    assert [row["customer_id"] for row in project.rows("current")] == [done["token"]] * 2


@pytest.mark.slow
def test_an_id_that_an_append_only_table_has_with_its_accent_apart_is_not_copied_from_there(project, cli):
    delta = their_table(project, ["T"], configuration={"delta.appendOnly": "true"})
    apart = [{"ORDER_ID": "U", "customer_id": "Zoe\u0308-77"}]
    write_deltalake(delta, pa.Table.from_pylist(apart, pa.schema(delta.schema().to_arrow())), mode="append")
    token = cli("erase", "Zo\u00eb-77", "--yes", "--json").data["token"]
    project.drop("a.csv", sheet(A=1))
    project.run()
    assert {row["customer_id"] for row in project.rows("current")} == {"C1", token}


@pytest.mark.slow
def test_landed_files_are_rewritten_without_becoming_corrections_and_a_sync_out_carries_the_token(project, cli):
    shop = Shop(project, "sqlite:///shop.db")
    shop.configure(SYNC_IN + SYNC_OUT)
    shop.sql("ALTER TABLE orders DROP COLUMN customer_id")
    shop.sql("ALTER TABLE orders ADD COLUMN customer_id integer")
    rows = "(1, '2024-03-05', '1.00', :at, 90210777), (2, '2024-03-05', '2.00', :at, 90210777)"
    shop.sql(f"INSERT INTO orders VALUES {rows}, (3, '2024-03-05', '3.00', :at, 5)", at="2024-03-05 10:00:00")
    landed = shop.sync().files
    project.run()
    shop.sync("copy")
    assert cli("retract", "2", "--yes").code == 0

    done = cli("erase", "90210777", "--yes", "--json").data
    assert (done["landed_files"], done["source_files"]) == (landed, [])
    assert project.run().status == "no_files"
    project.run(reprocess=True)
    assert customers(project) == {"1": done["token"], "3": "5"}
    shop.sql("UPDATE orders SET total_amount = '9.00', changed = '2024-03-06 10:00:00' WHERE order_id = 1")
    shop.sync()
    assert project.run().effect.replaced == 1
    shop.sync("copy")
    assert sorted(shop.sql("SELECT order_id, customer_id FROM report")) == [("1", done["token"]), ("3", "5")]
    assert set(files_with(project.folder, "90210777")) <= {"shop.db"}


STEPS = [(erasure, "carry_over_decisions"), (tables, "rewrite"), (landed_files, "erase_in_landed_files")]
STEPS += [(table_history, "_forget_removed_files"), (erasure, "end_history")]


def _erase_and_die(folder, number):
    module, name = STEPS[number]
    step = getattr(module, name)

    def die(*arguments):
        step(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    setattr(module, name, die)
    run(["erase", ANN, "--yes"])


@pytest.mark.slow
def test_it_is_killed_after_each_step_and_its_token_finishes_it(project, cli):
    project.drop("1.csv", f"{HEAD}A,{ANN},{TS},EUR,1,\nB,{ANN},never,EUR,2,\nC,C9,{TS},{ANN},3,\n")
    project.run()
    assert cli("quarantine", "dismiss", "B").code == 0
    for step in range(len(STEPS)):
        process = FORKS.Process(target=_erase_and_die, args=(project.folder, step))
        process.start()
        assert exit_code(process) == -signal.SIGKILL
        assert project.totals() == {"A": "1.00"}
    with pytest.raises(Blocked, match="erasure was interrupted") as refusal:
        project.run()
    assert cli(*refusal.value.hint.split("`")[1].split()[1:]).code == 0
    project.run(reprocess=True)
    assert (stored_with(project, ANN), open_rejects(cli)) == ([], ["C"])
