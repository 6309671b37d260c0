"""The stored results as Markdown."""

import operator

from benchmarks.results import Result, Results
from benchmarks.scenarios import Key, Scenario, Target

BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


def report(scenarios: dict[str, Scenario], results: Results) -> str:
    targets, figures, setups = [], [], set()
    for name, scenario in scenarios.items():
        stored = {key: result for key in scenario.trials if (result := results.load(name, key))}
        targets += [[name, t.label, f"{t.bound} {t.limit:g}", *_verdict(t, stored)] for t in scenario.targets]
        figures += [[name, *key, *_figures(result)] for key, result in stored.items()]
        setups |= {f"Measured on {result.date}: {result.hardware}." for result in stored.values()}
    scaled = [f"Workloads are scaled by {results.scale:g}; the targets are meant for full size."]
    return "\n\n".join(
        [
            *(scaled if results.scale != 1 else []),
            _table(["scenario", "figure", "target", "measured", "verdict"], targets),
            _table(["scenario", "case", "contender", "median s", "range s", "peak GB", "runs"], figures),
            *sorted(setups),
        ]
    )


def _verdict(target: Target, stored: dict[Key, Result]) -> tuple[str, str]:
    if target.figure not in stored or (target.over and target.over not in stored):
        return "", "not measured"
    value = stored[target.figure].median(target.metric)
    if target.over:
        value /= stored[target.over].median(target.metric)
    return f"{value:.3g}{'×' if target.over else ''}", "met" if BOUNDS[target.bound](
        value, target.limit
    ) else "**missed**"


def _figures(result: Result) -> list[str]:
    seconds = result.values("seconds")
    memory = f"{result.median('peak_gb'):.2f}" if result.values("peak_gb") else ""
    return [f"{result.median('seconds'):.2f}", f"{min(seconds):.2f}–{max(seconds):.2f}", memory, str(len(seconds))]


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
