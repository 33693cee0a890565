import sys

import pytest
from sklearn.svm import SVC

from harness import Classifier
from harness.plugin_api.code_hash import hash_classifier

SOURCE = """
MAX_C = 10
def suggest_c(trial):
    return trial.suggest_float('C', 1, MAX_C)
class ShiftedSVC(SVC):
    def predict(self, X):
        return super().predict(X + 0)
classifier = Classifier('shifted', ShiftedSVC, lambda trial: {'C': suggest_c(trial)})
"""


def hash_source(source):
    namespace = {"__name__": "__main__", "Classifier": Classifier, "SVC": SVC}
    exec(source, namespace)
    return hash_classifier(namespace["classifier"])


def test_hash_classifier_ignores_comments_and_other_classifiers():
    other_code = "# A comment.\nother = Classifier('other', lambda: SVC(C=3))\n"
    assert hash_source(other_code + SOURCE) == hash_source(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"), [("MAX_C = 10", "MAX_C = 20"), ("'C', 1,", "'C', 2,"), ("X + 0", "X + 1")]
)
def test_hash_classifier_changes_with_reachable_code(old, new):
    assert hash_source(SOURCE.replace(old, new)) != hash_source(SOURCE)


def test_hash_classifier_follows_only_modules_that_build_imports(tmp_path, monkeypatch):
    package = tmp_path / "hashed_package"
    package.mkdir()
    (package / "__init__.py").write_text("")
    (package / "used.py").write_text("STRENGTH = 1")
    (package / "unused.py").write_text("STRENGTH = 1")
    monkeypatch.syspath_prepend(tmp_path)
    source = (
        "def build():\n"
        "    from hashed_package.used import STRENGTH\n"
        "classifier = Classifier('lazy', build)"
    )
    original_hash = hash_source(source)
    (package / "unused.py").write_text("STRENGTH = 2")
    assert hash_source(source) == original_hash
    (package / "used.py").write_text("STRENGTH = 2")
    assert hash_source(source) != original_hash
    assert "hashed_package" not in sys.modules
