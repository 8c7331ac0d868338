"""How much work a batch holds. Only shapes are looked at, so nothing waits for the GPU."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod


def _first_shape(batch: object) -> tuple[int, ...] | None:
    shape = getattr(batch, "shape", None)
    if isinstance(shape, tuple):
        return shape or None
    parts = (
        batch.values() if isinstance(batch, Mapping) else batch if isinstance(batch, (list, tuple)) else ()
    )
    return next(filter(None, map(_first_shape, parts)), None)


def size_of(batch: object) -> tuple[int | None, int | None]:
    """The samples, which are the rows of its first tensor, and the tokens of its `input_ids`, padded."""
    ids = _first_shape(batch.get("input_ids")) if isinstance(batch, Mapping) else None
    shape = ids or _first_shape(batch)
    return shape[0] if shape else None, prod(ids) if ids else None
