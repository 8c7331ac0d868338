"""The callback for the Hugging Face Trainer."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import transformers

from . import _job, _program
from ._batch import size_of
from ._watch import read, reader

# The samples and tokens of each batch since the last step. A hook must survive the copying and pickling of
# its model, so it is a plain function, and this list is the module's.
_batches: list[tuple[int | None, int | None]] = []


def _count_batch(model: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    if model.training and sys.modules["torch"].is_grad_enabled():
        _batches.append(size_of(keywords or arguments))


def _sum(amounts: list[int | None]) -> int | None:
    return sum(amount for amount in amounts if amount is not None) or None


class TrainerCallback(transformers.TrainerCallback):  # type: ignore[misc]
    """Tells gpusol the Trainer's steps, tokens and phases, and logs `gpusol.read()` beside the loss."""

    def __init__(self) -> None:
        self._hook: Any = None
        self._is_training = False
        self._outer_phase = ""
        self._tokens_seen = 0

    def _go_before_loggers(self) -> None:
        """The Trainer calls its loggers before the user's callbacks, and hands a callback no list of them."""
        frame = inspect.currentframe()
        while frame is not None:
            handler = frame.f_locals.get("self")
            if isinstance(handler, transformers.trainer_callback.CallbackHandler):
                # The first is the one that decides when to log, evaluate and save.
                if self in handler.callbacks[1:]:
                    handler.callbacks.remove(self)
                    handler.callbacks.insert(1, self)
                return
            frame = frame.f_back
        _program.warn_once("this Trainer calls its loggers first, so they do not get gpusol's figures.")

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._go_before_loggers()
        if state.is_world_process_zero:
            reader.listener()
        self._is_training = True
        self._outer_phase = _job.mark("train")
        self._tokens_seen = state.num_input_tokens_seen
        self._remove_hook()
        _batches.clear()
        _job.steps.leave_out_pause()
        # The compiler would trace the hook, and compile again whenever the list has another length.
        is_compiled = (
            args.torch_compile or hasattr(model, "_orig_mod") or getattr(model, "_compiled_call_impl", None)
        )
        if _job.is_watched() and not is_compiled:
            self._hook = model.register_forward_pre_hook(_count_batch, with_kwargs=True)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if _batches:
            samples, tokens = (_sum(list(amounts)) for amounts in zip(*_batches))
            _job.step(tokens=tokens, samples=samples)
            _batches.clear()
        else:
            # The Trainer's own count is of all ranks, and is zero unless it was asked for.
            seen, self._tokens_seen = (
                state.num_input_tokens_seen - self._tokens_seen,
                state.num_input_tokens_seen,
            )
            _job.step(tokens=seen / args.world_size or None)
        self._mark_what_follows(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._mark_what_follows(control)

    def _mark_what_follows(self, control: Any) -> None:
        if control.should_evaluate or control.should_save:
            _job.mark("eval" if control.should_evaluate else "checkpoint")

    def _resume(self, phase: str) -> None:
        if self._is_training:
            _job.steps.leave_out_pause()
            _job.mark(phase)

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._resume("checkpoint" if control.should_save else "train")

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._resume("train")

    def on_log(
        self, args: Any, state: Any, control: Any, logs: dict[str, Any] | None = None, **_: Any
    ) -> None:
        if logs is not None and "loss" in logs and state.is_world_process_zero:
            figures = read()
            logs.update(figures)
            if state.log_history:
                state.log_history[-1].update(figures)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_training = False
        self._remove_hook()
        _job.steps.flush()
        _job.mark(self._outer_phase)

    def _remove_hook(self) -> None:
        if self._hook is not None:
            self._hook.remove()
            self._hook = None
