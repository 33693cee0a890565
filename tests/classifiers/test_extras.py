"""The optional libraries. The pretrained ones run their own networks with small random weights."""

import os
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

from harness import Shape, check_classifier, get_classifier
from harness_plugins.extras.adapters import (
    CatBoostAdapter,
    RealMLPAdapter,
    TabICLAdapter,
    TabPFNAdapter,
)
from harness_plugins.extras.checkpoints import TABPFN_CHECKPOINT, resolve_checkpoint_path
from tests.classifiers.synthetic_folds import get_test_labels, make_fold


def save_random_checkpoint(model, config, path):
    import torch

    generator = torch.Generator().manual_seed(0)
    # The libraries initialize output layers with zeros, which would make every prediction equal.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.3, generator=generator)
    torch.save({"config": config, "state_dict": model.state_dict()}, path)
    return str(path)


@pytest.fixture(scope="module")
def tabicl_path(tmp_path_factory):
    module = pytest.importorskip("tabicl._model.tabicl")
    config = {
        "embed_dim": 16,
        "col_num_blocks": 1,
        "col_nhead": 2,
        "col_num_inds": 4,
        "row_num_blocks": 1,
        "row_nhead": 2,
        "icl_num_blocks": 1,
        "icl_nhead": 2,
    }
    path = tmp_path_factory.mktemp("tabicl") / "random.ckpt"
    return save_random_checkpoint(module.TabICL(**config), config, path)


@pytest.fixture(scope="module")
def tabpfn_path(tmp_path_factory):
    module = pytest.importorskip("tabpfn.architectures.tabpfn_v2")
    config = module.TabPFNV2Config(max_num_classes=10, emsize=16, nlayers=1, nhead=2)
    directory = tmp_path_factory.mktemp("tabpfn")
    save_random_checkpoint(module.get_architecture(config), asdict(config), directory / "blob")
    # As in the Hub's cache, the file is a link to a blob without an extension.
    path = directory / TABPFN_CHECKPOINT.filename
    path.symlink_to(directory / "blob")
    return str(path)


@pytest.fixture
def download_calls(monkeypatch):
    """Replace the Hub's client with an empty cache and a failing download, and list its calls."""
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    hub = pytest.importorskip("huggingface_hub")
    calls = []

    def fail_download(*arguments, **options):
        calls.append((arguments, options))
        raise FileNotFoundError

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(hub, "hf_hub_download", fail_download)
    return calls


@pytest.mark.parametrize("name", ["tabicl", "tabpfn"])
def test_classifier_that_downloads_is_by_name_only(name):
    assert get_classifier(name).by_name_only


def test_tabpfn_is_skipped_above_column_limit():
    classifier = get_classifier("tabpfn").replace(requires=())
    shape = Shape(rows=100, columns=501, classes=2, modalities={})
    assert "at most 500 columns" in classifier.get_skip_reason(shape)


def test_check_classifier_accepts_catboost():
    pytest.importorskip("catboost")
    check_classifier(get_classifier("catboost"))


def test_catboost_learns_without_writing_files(tmp_path, monkeypatch):
    pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    fold = make_fold(n_classes=3)

    model = CatBoostAdapter(n_estimators=20).fit(fold.X, fold.y)

    assert model.score(fold.X_test, get_test_labels(3)) > 0.9
    assert not list(tmp_path.iterdir())


def test_check_classifier_accepts_realmlp():
    pytest.importorskip("pytabkit")
    check_classifier(get_classifier("realmlp").replace(build=partial(RealMLPAdapter, n_epochs=3)))


def test_realmlp_validates_on_whole_groups(monkeypatch):
    pytabkit = pytest.importorskip("pytabkit")
    validation_rows = []
    monkeypatch.setattr(
        pytabkit.RealMLP_TD_Classifier,
        "fit",
        lambda self, X, y, val_idxs: validation_rows.extend(val_idxs),
    )
    fold = make_fold()
    groups = np.arange(90) % 30

    RealMLPAdapter(random_state=0).fit(fold.X, fold.y, groups)

    training_groups = np.delete(groups, validation_rows)
    assert len(validation_rows) == 18
    assert set(training_groups).isdisjoint(groups[validation_rows])


@pytest.mark.parametrize("name", ["tabicl", "tabpfn"])
def test_check_classifier_accepts_pretrained_adapter(name, request):
    model_path = request.getfixturevalue(f"{name}_path")
    classifier = get_classifier(name)
    build = partial(classifier.build, model_path=model_path, n_estimators=2)
    check_classifier(classifier.replace(build=build))


@pytest.mark.parametrize(
    ("name", "class_name", "adapter_class"),
    [("tabicl", "TabICLClassifier", TabICLAdapter), ("tabpfn", "TabPFNClassifier", TabPFNAdapter)],
)
def test_pretrained_adapter_matches_library(name, class_name, adapter_class, request):
    model_path = request.getfixturevalue(f"{name}_path")
    params = {"model_path": model_path, "n_estimators": 2, "device": "cpu", "random_state": 1}
    fold = make_fold(n_classes=3)
    library_class = getattr(pytest.importorskip(name), class_name)
    expected = library_class(**params).fit(fold.X, fold.y).predict_proba(fold.X_test)

    actual = adapter_class(**params).fit(fold.X, fold.y).predict_proba(fold.X_test)

    assert expected.std(axis=0).max() > 1e-4
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_resolve_checkpoint_path_rejects_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="model_path must be an existing file"):
        resolve_checkpoint_path(str(tmp_path / "absent.ckpt"), TABPFN_CHECKPOINT)


def test_resolve_checkpoint_path_downloads_without_token_or_telemetry(download_calls):
    with pytest.raises(OSError, match="hf download Prior-Labs/TabPFN-v2-clf"):
        resolve_checkpoint_path(None, TABPFN_CHECKPOINT)

    assert download_calls == [(tuple(TABPFN_CHECKPOINT), {"token": False})]
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_resolve_checkpoint_path_prefers_cache(download_calls, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *arguments: "cached.ckpt")
    assert resolve_checkpoint_path(None, TABPFN_CHECKPOINT) == "cached.ckpt"
    assert not download_calls
