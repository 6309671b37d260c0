"""`orders` in a process of its own, as a JVM and a Spark Connect client cannot share one."""

import json
import os
import subprocess

import tomli_w

from orders_platform_tests.project import ORDERS


def configure(project, **settings):
    project.configure(tomli_w.dumps(settings))


def start(project, *arguments, env=None):
    return subprocess.Popen(
        [ORDERS, *arguments, "--json"],
        cwd=project.folder,
        env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, code=0):
    """The command's `data`, or its `error`."""
    try:
        out, err = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode == code, err[-4000:]
    return json.loads(out)["data"] if code in (0, 3) else json.loads(err.splitlines()[-1])["error"]


def orders(project, *arguments, env=None, code=0):
    return finish(start(project, *arguments, env=env), code)
