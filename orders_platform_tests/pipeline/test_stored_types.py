"""A table that stores an extra column with another type than the settings say stops a run before it writes."""

import pytest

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
    assert sorted(project.folder.rglob("_delta_log/*.json")) == commits

    project.configure(as_stored)
    project.run()
    assert project.totals() == {"A": "2.00"}
