"""The Hugging Face Trainer, with batches of 2 × 4 samples of 16 tokens. It evaluates and saves in mid-run."""

import sys
from pathlib import Path

import gpusol
import own_clock
import torch
import transformers
from driven_gpu import DrivenGpu
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

torch.set_num_threads(1)
gpu = DrivenGpu()


class Model(transformers.GPT2LMHeadModel):
    def forward(self, input_ids, labels):
        gpu.work(0.05)
        return super().forward(input_ids=input_ids, labels=labels)


class Clock(transformers.TrainerCallback):
    def on_step_end(self, *_, **__):
        own_clock.end_step()

    def on_save(self, *_, **__):
        own_clock.begin_step()


data = [{"input_ids": torch.arange(16), "labels": torch.arange(16)}] * 480
arguments = transformers.TrainingArguments(
    "out",
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    num_train_epochs=1,
    logging_steps=10,
    eval_strategy="steps",
    eval_steps=25,
    save_steps=25,
    report_to="tensorboard",
    use_cpu=True,
)
callbacks = [Clock(), *([gpusol.TrainerCallback()] if "--callback" in sys.argv else [])]
model = Model(transformers.GPT2Config(vocab_size=32, n_positions=16, n_embd=8, n_layer=1, n_head=1))
trainer = transformers.Trainer(
    model, arguments, train_dataset=data, eval_dataset=data[:160], callbacks=callbacks
)
trainer.train()

[folder] = Path("out/runs").iterdir()
events = EventAccumulator(str(folder)).Reload()
own_clock.facts["logged"] = {
    tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]
}
