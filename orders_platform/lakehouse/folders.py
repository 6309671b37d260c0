"""The platform's own folders in the warehouse."""

from upath import UPath

from orders_platform.settings import Settings


def work_folder(settings: Settings) -> UPath:
    options = {"use_listings_cache": False} if "://" in settings.warehouse else {}
    return UPath(settings.warehouse, **options) / "_orders" / settings.tables.fact.lower()  # type: ignore[arg-type]


def scratch_folder(settings: Settings) -> UPath:
    return work_folder(settings) / "scratch"
