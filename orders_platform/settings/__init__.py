"""Settings: `orders.toml`, then `ORDERS_*` environment variables, then flags."""

from orders_platform.settings.loading import load_settings
from orders_platform.settings.model import Feed, Rules, Settings, Tables

__all__ = ["Feed", "Rules", "Settings", "Tables", "load_settings"]
