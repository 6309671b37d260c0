"""Where `.ci/install-services` puts the jars and servers."""

import os
from pathlib import Path

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
SERVICES = Path(os.environ.get("TEST_SERVICES_DIR") or USER_CACHE / "orders-platform" / "services")


def is_installed(name):
    return (SERVICES / name / ".installed").exists()


def installed(name):
    if not is_installed(name):
        raise FileNotFoundError(f"{name} is not in {SERVICES}. Run .ci/install-services.")
    return SERVICES / name


def spark_class_path():
    """Only what Spark lacks: these jars come first, so older copies of its own libraries would shadow them."""
    wanted = [("delta", "io.delta.*"), ("delta", "io.unitycatalog.*"), ("delta", "*-jdk8-*"), ("s3a", "*.jar")]
    if is_installed("unity-connector"):
        wanted.append(("unity-connector", "*unitycatalog-spark*"))
    return os.pathsep.join(str(jar) for name, pattern in wanted for jar in sorted(installed(name).glob(pattern)))
