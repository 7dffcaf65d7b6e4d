"""Join the results of several quantiles or expectiles into that of their one model."""

from typing import Any

import pyomo.core as pyo

from droreg.fitting.judging import Attempt
from droreg.formulations.edits import Edits
from droreg.formulations.fits import LevelFits
from droreg.formulations.levels import Levels
from droreg.options.settings import SolveSettings
from droreg.results.result import Result


def level_fields(
    levels: Levels, parts: list[Result], attempt: Attempt, settings: SolveSettings
) -> dict[str, Any]:
    """Return the figures of several quantiles or expectiles together. Each is the sum of the levels' own."""
    shared: tuple[str, ...] = ("model", "n_samples", "n_groups", "reading", "scales", "centres", "spreads")
    shared += ("outliers", "outlier_fingerprints")
    fields: dict[str, Any] = {name: getattr(parts[0], name) for name in shared}
    fields |= {
        "radius": pyo.value(levels.block.radius),
        "settings": levels.recorded_settings(settings),
        "notes": tuple(dict.fromkeys([*attempt.notes, *(note for part in parts for note in part.notes)])),
        "objective_meaning": _weakest_meaning(parts),
        "edits": _joined_edits(levels, parts),
    }
    if attempt.accepted is None:
        return fields
    for name in ("loss", "penalty", "extra_cost", "empirical_loss"):
        fields[name] = sum(getattr(part, name) or 0.0 for part in parts)
    fields["extra_cost"] += pyo.value(levels.block.component("extra_cost"), exception=False) or 0.0
    fields["fit"] = LevelFits.of(
        levels.option, list(levels.regressions), [part.required_fit for part in parts]
    )
    return fields


def _weakest_meaning(parts: list[Result]) -> str | None:
    meanings = {part.objective_meaning for part in parts}
    return next(meaning for meaning in (None, "upper bound", "worst case") if meaning in meanings)


def _joined_edits(levels: Levels, parts: list[Result]) -> Edits:
    """Each part lists the edits of the whole model too. Its own are given the name of its block."""
    shared = levels.edited_components()
    edits = [part.edits for part in parts if part.edits is not None]
    own = (
        f"{levels.option}[{level}].{name}"
        for level, each in zip(levels.regressions, edits, strict=True)
        for name in each.components
        if name not in shared
    )
    return Edits(
        had_extension=edits[0].had_extension,
        components=(*shared, *own),
        replaces_loss=any(each.replaces_loss for each in edits),
        controls=tuple(dict.fromkeys(name for each in edits for name in each.controls)),
        sees_predictions=all(each.sees_predictions for each in edits),
    )
