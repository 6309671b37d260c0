"""Merges the settings file, the chosen space, the environment and the flags."""

import os
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from orders_platform.errors import SettingsError
from orders_platform.settings.model import Origin, Settings

PREFIX = "ORDERS_"
NOT_SETTINGS = {"ORDERS_CONFIG", "ORDERS_SPACE", "ORDERS_WEBHOOK_URL"}
SEE_DOCS = "The settings are listed in docs/settings.md."


def load_settings(
    config: str | Path | None = None,
    *,
    space: str | None = None,
    source: str | Path | None = None,
    warehouse: str | Path | None = None,
) -> Settings:
    """Paths in the file are relative to the file; paths in flags and variables, to the working directory."""
    file = settings_file(config)
    project = file.parent if file else Path.cwd()
    values = read_file(file) if file else {}
    spaces = values.pop("spaces", {})
    space = _choose_space(spaces, space or os.environ.get("ORDERS_SPACE"))
    values = _merged(values, spaces[space] if space else {})

    overrides = _merged(_environment(), {k: str(v) for k, v in {"source": source, "warehouse": warehouse}.items() if v})
    places = {key: locate(overrides[key], Path.cwd()) for key in ("source", "warehouse") if key in overrides}
    values = _merged(values, overrides | places)
    if "origin" in values:
        raise SettingsError("Unknown setting `origin`.", SEE_DOCS)
    try:
        settings = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        where = f"{file.name} or the" if file else "the"
        raise SettingsError(f"Wrong setting in {where} {PREFIX}* variables: {error}.", SEE_DOCS) from error

    origin = Origin(project=str(project), config=str(file) if file else None, space=space, **places)
    return msgspec.structs.replace(
        settings, source=locate(settings.source, project), warehouse=locate(settings.warehouse, project), origin=origin
    )


def settings_file(config: str | Path | None = None) -> Path | None:
    named = config or os.environ.get("ORDERS_CONFIG")
    file = Path(named or "orders.toml").expanduser().absolute()
    return file if named or file.exists() else None


def read_file(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {file}: {error}.", "Settings are a TOML file in UTF-8.") from error


def locate(place: str, base: Path) -> str:
    """One spelling for each folder, so that the state recognises its files."""
    place = place.removeprefix("file://").removeprefix("dbfs:")
    if "://" in place:
        return place.rstrip("/")
    return os.path.realpath(base / Path(place).expanduser())


def _choose_space(spaces: Any, wanted: str | None) -> str | None:
    if not isinstance(spaces, dict) or not all(isinstance(space, dict) for space in spaces.values()):
        raise SettingsError("`spaces` must hold sections, such as [spaces.dev].", SEE_DOCS)
    names = ", ".join(spaces) or "none"
    if wanted and wanted not in spaces:
        raise SettingsError(f"There is no space {wanted!r}.", f"The spaces are: {names}.")
    if not wanted and len(spaces) > 1:
        raise SettingsError(f"There are several spaces: {names}.", "Choose one with --space or ORDERS_SPACE.")
    return wanted or next(iter(spaces), None)


def _environment() -> dict[str, Any]:
    """ORDERS_JOB_NAME sets `job_name`; ORDERS_RULES__TOLERANCE sets `tolerance` in `[rules]`."""
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        if variable.startswith(PREFIX) and variable not in NOT_SETTINGS and text:
            section, _, key = variable.removeprefix(PREFIX).lower().partition("__")
            values = _merged(values, {section: {key: text} if key else text})
    return values


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    sections = [key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)]
    return base | over | {key: _merged(base[key], over[key]) for key in sections}
