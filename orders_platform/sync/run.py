"""Runs a sync of either direction."""

from orders_platform.errors import NotFound
from orders_platform.lakehouse.lock import require_store
from orders_platform.lakehouse.warehouse import open_warehouse
from orders_platform.settings import Settings
from orders_platform.settings.databases import Sync
from orders_platform.settings.releases import require_release
from orders_platform.sync.progress import SyncResult, current_state, save_result, save_sent_state, sync_lock


def find_sync(settings: Settings, name: str) -> Sync:
    if name not in settings.syncs:
        raise NotFound(
            f"There is no sync {name!r}.", f"Those under [syncs] are: {', '.join(settings.syncs) or 'none'}."
        )
    return settings.syncs[name]


def run_sync(settings: Settings, name: str, dry_run: bool = False, full: bool = False) -> SyncResult:
    """With `full`, it lands or sends every row, also those that have not changed."""
    sync = find_sync(settings, name)
    if not dry_run:
        require_release(settings)
        require_store(settings)
    with sync_lock(settings, name):
        if sync.to_table:
            from orders_platform.sync.rows_out import sync_out

            state = current_state(settings, name)  # first, so that what is written meanwhile counts as unsent
            with open_warehouse(settings) as warehouse:
                result = sync_out(warehouse, name, dry_run, full)
            if not dry_run:
                save_sent_state(settings, name, state)
        else:
            from orders_platform.sync.rows_in import sync_in

            result = sync_in(settings, name, dry_run, full)
        if not dry_run:
            save_result(settings, result)
    return result
