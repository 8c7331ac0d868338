"""The callback for Lightning."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from . import _job
from ._batch import size_of
from ._watch import read, reader


def _base_classes() -> list[Any]:
    """Lightning has two names, and a Trainer wants the Callback of its own."""
    names = ["lightning.pytorch", "pytorch_lightning"]
    in_use = [name for name in names if name in sys.modules]
    chosen = in_use or [names[0] if importlib.util.find_spec("lightning") else names[1]]
    return [importlib.import_module(name).Callback for name in chosen]


class LightningCallback(*_base_classes()):  # type: ignore[misc]
    """Tells gpusol Lightning's steps, tokens and phases, and logs `gpusol.read()` beside the loss.

    `tokens` and `samples` count those of a batch, where its `input_ids` and its first tensor's rows do not.
    """

    def __init__(
        self, tokens: Callable[[Any], float] | None = None, samples: Callable[[Any], float] | None = None
    ) -> None:
        self._count_tokens, self._count_samples = tokens, samples
        self._tokens = self._samples = 0.0
        self._step = 0
        self._outer_phase = ""

    def on_train_start(self, trainer: Any, *_: Any) -> None:
        if trainer.is_global_zero and trainer.loggers:
            reader.listener()
        self._step = trainer.global_step
        self._outer_phase = _job.mark("train")

    def on_train_epoch_start(self, *_: Any) -> None:
        _job.steps.leave_out_pause()  # Checkpoints are written between epochs.

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, *_: Any) -> None:
        samples, tokens = size_of(batch)
        self._samples += self._count_samples(batch) if self._count_samples else samples or 0
        self._tokens += self._count_tokens(batch) if self._count_tokens else tokens or 0
        if trainer.global_step == self._step:  # The gradients are being accumulated.
            return
        _job.step(tokens=self._tokens, samples=self._samples)
        self._step, self._tokens, self._samples = trainer.global_step, 0.0, 0.0
        # The step at which Lightning logs the loss. It differs from global_step with several optimizers.
        logged_step = getattr(trainer.fit_loop.epoch_loop, "_batches_that_stepped", self._step - 1)
        every = trainer.log_every_n_steps
        if trainer.is_global_zero and trainer.loggers and every and (logged_step + 1) % every == 0:
            figures = read()
            for logger in trainer.loggers if figures else ():
                logger.log_metrics(figures, step=logged_step)

    def _validates_in_training(self, trainer: Any) -> bool:
        return bool(trainer.state.fn == "fit" and not trainer.sanity_checking)

    def on_validation_start(self, trainer: Any, *_: Any) -> None:
        if self._validates_in_training(trainer):
            _job.mark("eval")

    def on_validation_end(self, trainer: Any, *_: Any) -> None:
        if self._validates_in_training(trainer):
            _job.steps.leave_out_pause()
            _job.mark("train")

    def on_train_end(self, *_: Any) -> None:
        _job.steps.flush()
        _job.mark(self._outer_phase)
