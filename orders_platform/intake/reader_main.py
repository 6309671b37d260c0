"""The program of a reader process: it takes its files from the socket on its stdin, and sends their records back."""

import gc
import pickle
import socket
import sys
from importlib.abc import MetaPathFinder


class _WithoutPandas(MetaPathFinder):
    """Arrow imports pandas if it can. The reader has no use for it, and it nearly doubles the time to start."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:  # type: ignore[override]
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    gc.set_threshold(200_000, 50, 100)  # imports and JSON make many objects and no cycles

    import pyarrow as pa

    from orders_platform.intake.reader import read_columns

    pa.enable_signal_handlers(False)  # setting them up takes longer than parsing a small file
    with socket.socket(fileno=sys.stdin.fileno()).makefile("rwb") as parent:
        # Unlike an Arrow stream, a pickle has no room for empty columns, and holds equal columns once.
        for columns in read_columns(*pickle.load(parent)):
            pickle.dump(columns, parent, pickle.HIGHEST_PROTOCOL)
            parent.flush()


if __name__ == "__main__":
    main()
