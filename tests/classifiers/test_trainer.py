import pytest

from harness import get_classifier
from harness_plugins.networks.trainer import Trainer
from tests.classifiers.synthetic_folds import make_fold


@pytest.mark.parametrize("name", ["dws-mlp", "mlp", "mlp-hinge", "mlp-focal", "mlp-bcelogit"])
def test_trainer_never_synchronizes_with_host(name):
    # Meta tensors have no data, so reading a value or mixing in a CPU tensor raises an error.
    fold = make_fold(n_classes=3)
    specs = []
    for dropout in (0, 0.3):
        estimator = get_classifier(name).build(
            device="meta",
            validation_fraction=0,
            dropout=dropout,
            random_state=0,
        )
        specs.append(estimator.make_spec(fold, epochs=1))

    trainer = Trainer(specs)
    trainer.train()

    assert all(tensor.is_meta for tensor in trainer.inference_model.get_state())
