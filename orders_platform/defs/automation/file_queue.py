"""Which files the sensor runs next, so that a file which fails its run holds up no other.

New files run together. A group that fails is halved until the file at fault runs alone. Only such a file waits for
retries, and only such a file is given up. A file is named by a key, which changes when the file does.
"""

from collections.abc import Callable, Sequence

import msgspec

from orders_platform.settings.automation import Automation

FAILURES_WITHOUT_PAUSE = 3  # one bad file fails at most two runs in a row; more suggest a fault that is no file's
LONGEST_PAUSE = 3600


class Retry(msgspec.Struct, array_like=True):
    failures: int
    not_before: float


class FileQueue(msgspec.Struct, omit_defaults=True):
    running: list[str] = []  # the files of the last run, until its outcome has been seen
    suspects: list[list[str]] = []  # groups from failed runs, in the order in which they run
    retries: dict[str, Retry] = {}
    failures_in_a_row: int = 0
    paused_until: float = 0
    last_were_new: bool = False

    def keep_only(self, is_open: Callable[[str], bool]) -> None:
        """Forgets the files that have been loaded, changed, deleted or set aside."""
        self.suspects = [kept for group in self.suspects if (kept := list(filter(is_open, group)))]
        self.retries = {key: retry for key, retry in self.retries.items() if is_open(key)}

    def judge_run(self, left: list[str], succeeded: bool, automation: Automation, now: float) -> list[str]:
        """Queues `left`, the files of the last run that are still to do. Returns those that it gives up."""
        ran, self.running = self.running, []
        if not ran:
            return []
        self.failures_in_a_row = 0 if succeeded or len(left) < len(ran) else self.failures_in_a_row + 1
        if succeeded or len(ran) == 1:
            self.paused_until = 0 if succeeded else self._end_of_pause(automation, now)
            for key in left:
                failures = self.failures(key) + 1
                self.retries[key] = Retry(failures, now + automation.retry_seconds * 2 ** (failures - 1))
            return [key for key in left if self.is_given_up(key, automation)]
        self.paused_until = self._end_of_pause(automation, now)
        middle = len(left) // 2 if len(left) == len(ran) else 0  # if a file has gone, it may have been the cause
        self.suspects += filter(None, [left[:middle], left[middle:]])
        return []

    def start_run(self, ready: Sequence[str], automation: Automation, now: float) -> list[str]:
        """Chooses among the files that could run. New files and those that have failed take turns."""
        queued = {key for group in self.suspects for key in group}
        new = [key for key in ready if key not in queued and key not in self.retries]
        again = [] if new and not self.last_were_new else self._next_again(ready, automation, now)
        self.running, self.last_were_new = (again or new)[: automation.max_files], bool(new and not again)
        return self.running

    def try_again(self) -> None:
        """Queues the files that failed by themselves, each alone, since an outage may have been the cause."""
        self.suspects += [[key] for key in self.retries]
        self.retries = {}

    def next_try(self, keys: Sequence[str], automation: Automation) -> float | None:
        """When the first of these files may run again, if any of them waits to."""
        queued = {key for group in self.suspects for key in group}
        times = [0.0 for key in keys if key in queued]
        times += [self.retries[k].not_before for k in keys if k in self.retries and not self.is_given_up(k, automation)]
        return max(min(times), self.paused_until) if times else None

    def failures(self, key: str) -> int:
        return self.retries[key].failures if key in self.retries else 0

    def is_given_up(self, key: str, automation: Automation) -> bool:
        return self.failures(key) > automation.retries

    def _next_again(self, ready: Sequence[str], automation: Automation, now: float) -> list[str]:
        if now < self.paused_until:
            return []
        present = set(ready)
        for group in self.suspects:
            if here := [key for key in group if key in present]:
                self.suspects.remove(group)
                return here
        waiting = (key for key in ready if key in self.retries and not self.is_given_up(key, automation))
        return [key for key in waiting if self.retries[key].not_before <= now]

    def _end_of_pause(self, automation: Automation, now: float) -> float:
        excess = min(self.failures_in_a_row - FAILURES_WITHOUT_PAUSE, 20)
        return now + min(automation.retry_seconds * 2 ** (excess - 1), LONGEST_PAUSE) if excess > 0 else 0
