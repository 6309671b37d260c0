"""The `[automation]` section: sensor, schedule and trigger sources."""

import msgspec


class Automation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    promote: bool = False
