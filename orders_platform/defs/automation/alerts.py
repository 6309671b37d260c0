"""One message for each run that fails, refuses a file, or rejects or holds records."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from orders_platform.defs.automation import outbox, webhook
from orders_platform.defs.automation.trigger_source import SOURCE_TAG
from orders_platform.model.batch import SAMPLE, Batch
from orders_platform.model.rejects import Reject
from orders_platform.model.versions import HELD_PREFIX
from orders_platform.pipeline.left_alone import files_at_fault


def alert(instance: dg.DagsterInstance, run_id: str, failure: str | None = None, batch: Batch | None = None) -> None:
    """`batch` is one that this run drafted. The run, and whoever finds it dead, may all call: the first one posts."""
    if not webhook.is_set():
        return
    run = instance.get_run_by_id(run_id)
    if not run or run.tags.get(outbox.ALERTED_TAG) == run_id:  # a re-execution inherits the tag, with its parent's id
        return
    stopped = run.status in (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)
    failure = None if stopped else _step_failure(instance, run_id) or failure
    findings = [*([("failed", [failure[:1000]])] if failure else []), *(_findings(batch) if batch else [])]
    if findings:
        about = ", ".join(filter(None, [run.tags.get(SOURCE_TAG), f"batch {batch.job_run_id}" if batch else None]))
        headline = f"Orders run {run_id} ({about}) {' and '.join(finding for finding, _ in findings)}."
        outbox.send(instance, headline, [line for _, details in findings for line in details], run_id)


def _findings(batch: Batch) -> Iterator[tuple[str, list[str]]]:
    """What went wrong in the batch, each as a few words and some lines of detail."""
    if at_fault := files_at_fault(batch):
        faults = [f"{path}: {fault}" for path, fault in at_fault.items()]
        advice = "Automatic runs leave such a file alone until it or the rules change, and go on with the others."
        yield f"set aside {len(at_fault):,} file(s)", [*faults[:SAMPLE], advice]
    if refused := batch.file_counts["refused"]:
        notes = [f"{note.file}: {note.reason}" for note in batch.file_notes if note.outcome == "refused"]
        yield f"refused {refused:,} file(s)", notes[:SAMPLE]
    held = [reject for reject in batch.rejects if reject.reason.startswith(HELD_PREFIX)]
    if rejected := batch.new_rejects - batch.new_held:
        reasons = [_line(reject) for reject in batch.rejects if reject not in held]
        yield f"rejected {rejected:,} of {batch.records.read:,} record(s)", reasons
    if batch.new_held:
        money = ", ".join(f"{amount:,} {currency}".strip() for currency, amount in sorted(batch.held_money.items()))
        advice = "Held records do not change their orders. `orders quarantine accept` or `dismiss` settles them."
        yield f"held {batch.new_held:,} record(s)" + (f" worth {money}" if money else ""), [*map(_line, held), advice]


def _line(reject: Reject) -> str:
    return f"{reject.file}, record {reject.record_number}: {reject.reason}"


def _step_failure(instance: dg.DagsterInstance, run_id: str) -> str | None:
    for record in instance.get_records_for_run(run_id, of_type=dg.DagsterEventType.STEP_FAILURE).records:
        event: Any = record.event_log_entry.dagster_event
        error = event.event_specific_data.error
        return f"{event.step_key}: {(error.cause or error).message.strip() if error else event.message}"
    return None
