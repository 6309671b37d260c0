"""The package runs its main job when installed outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from orders_platform_tests.project import sheet

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_runs_when_installed(project, origin):
    if origin == "wheel":
        subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", "dist", CHECKOUT], check=True)
        package = [next(Path("dist").glob("*.whl"))]  # resolved from its own bounds alone
    else:
        package = ["-c", CHECKOUT / "constraints.txt", f"orders-platform @ git+{CHECKOUT.as_uri()}"]
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, "env"], check=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", "env/bin/python", *package], check=True)
    (project.folder / "orders.toml").unlink()
    subprocess.run(["env/bin/orders", "init"], check=True)
    project.drop("a.csv", sheet(A=1))
    done = subprocess.run(["env/bin/orders", "run", "--promote", "--json"], check=True, capture_output=True)
    assert (json.loads(done.stdout)["data"]["status"], project.totals(), done.stderr.count(b"Warning")) == (
        "promoted",
        {"A": "1.00"},
        0,
    )
