"""Lightning, with batches of 4 samples of 16 tokens, and validation after each epoch."""

import sys

import gpusol
import lightning
import own_clock
import torch
from driven_gpu import DrivenGpu
from lightning.pytorch import callbacks, loggers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

torch.set_num_threads(1)
gpu = DrivenGpu()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(16, 1)

    def training_step(self, batch):
        gpu.work(2 if self.global_step == 0 else 0.1)
        loss = self.layer(batch["input_ids"].float()).mean()
        self.log("loss", loss, prog_bar=True)
        return loss

    def validation_step(self, _):
        gpu.work(0.03)

    def on_train_epoch_start(self):
        own_clock.begin_step()

    def on_train_batch_end(self, *_):
        own_clock.end_step()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)


def loader(batches):
    return torch.utils.data.DataLoader([{"input_ids": torch.arange(16)}] * 4 * batches, 4)


chosen = {"--tqdm": callbacks.TQDMProgressBar, "--callback": gpusol.LightningCallback}
logger = loggers.TensorBoardLogger("out")
trainer = lightning.Trainer(
    max_epochs=2, logger=logger, log_every_n_steps=10, callbacks=[chosen[name]() for name in sys.argv[1:]]
)
trainer.fit(Model(), loader(30), loader(20))

events = EventAccumulator(logger.log_dir).Reload()
own_clock.facts["logged"] = {
    tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]
}
