"""gpusol from inside a job: its report, its current figures, and the job's own steps and phases.

    with gpusol.watch() as run:
        for batch in loader:
            ...
            gpusol.step(tokens=batch.numel())
            tracker.log(gpusol.read())
    print(run.report["verdict"])

It needs only the standard library. Without the gpusol program or a GPU it warns once, and the job goes on.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._job import is_watched, phase, step
from ._watch import Run, read, watch

if TYPE_CHECKING:
    from ._lightning import LightningCallback as LightningCallback
    from ._trainer import TrainerCallback as TrainerCallback

__all__ = ["Run", "is_watched", "phase", "read", "step", "watch"]


def __getattr__(name: str) -> Any:
    """A callback imports its framework, so it is loaded only when it is asked for."""
    if name == "TrainerCallback":
        from ._trainer import TrainerCallback

        return TrainerCallback
    if name == "LightningCallback":
        from ._lightning import LightningCallback

        return LightningCallback
    raise AttributeError(f"module 'gpusol' has no attribute {name!r}")
