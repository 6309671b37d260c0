"""A table that stores an extra column with another type than the settings say stops a run before it writes."""

import pytest
from deltalake import DeltaTable, write_deltalake

from orders_platform_tests.project import order


@pytest.mark.parametrize(
    ("name", "stored", "value", "declared", "words"),
    [
        ("points", "string", "abc", "integer", "points has the text 'abc', which is not of the type long; declare it"),
        pytest.param("points", "integer", 5, "date", "orders tables alter-column points", marks=pytest.mark.slow),
        pytest.param("updated_at", "string", "soon", None, "Declare updated_at under", marks=pytest.mark.slow),
    ],
)
def test_the_error_names_the_column_and_the_remedy(project, cli, name, stored, value, declared, words):
    as_stored = f'[extra_columns]\n{name} = "{stored}"'
    project.configure(as_stored)
    project.drop("a.jsonl", order("A", total_amount=1, **{name: value}))
    project.run()

    project.configure(f'[extra_columns]\n{name} = "{declared}"' if declared else "")
    project.drop("b.jsonl", order("A", total_amount=2))
    commits = sorted(project.folder.rglob("_delta_log/*.json"))
    refused = cli("run", "--promote")
    assert refused.code == 1 and words in " ".join(refused.err.split())
    assert words in " ".join(cli("retract", "A", "--yes").err.split())
    assert sorted(project.folder.rglob("_delta_log/*.json")) == commits

    project.configure(as_stored)
    project.run()
    assert project.totals() == {"A": "2.00"}


@pytest.mark.slow
def test_an_owners_text_under_the_name_of_a_built_in_column_is_left_alone(project, cli):
    project.drop("a.jsonl", order("A", total_amount=1))
    project.run()
    for table in ("fact", "draft"):
        rows = DeltaTable(project.table_path(table)).to_pyarrow_dataset().to_table().drop_columns("shipping_amount")
        rows = rows.append_column("shipping_amount", [["free"]]) if table == "fact" else rows
        write_deltalake(project.table_path(table), rows, mode="overwrite", schema_mode="overwrite")
    project.drop("b.jsonl", order("A", total_amount=2))
    project.run()
    assert [row["shipping_amount"] for row in project.rows()] == ["free"]
    assert [cli(*words).code for words in (["reconcile"], ["trace", "A"], ["retract", "A", "--yes"])] == [0, 0, 0]
