import hashlib
from dataclasses import asdict, replace

import numpy as np

from harness.evaluation.evaluator import evaluate_units
from harness.evaluation.records import UnitKey, Variant, VariantKind
from harness.storage.results_store import UnitFile
from tests.helpers import make_cohort_table, make_unit_specs


def compute_unit():
    spec = make_unit_specs(make_cohort_table())[0]
    (unit,) = evaluate_units([replace(spec, explain=True)])
    return replace(unit, versions={"python": "3"})


def test_unit_file_round_trips_every_field(tmp_path):
    unit = compute_unit()
    file = UnitFile(tmp_path, unit.key, "study")
    file.write(unit)
    np.testing.assert_equal(asdict(file.read()), asdict(unit))


def test_unit_file_ignores_unit_of_another_study(tmp_path):
    unit = compute_unit()
    UnitFile(tmp_path, unit.key, "study").write(unit)
    assert UnitFile(tmp_path, unit.key, "another study").read() is None


def test_unit_file_ignores_truncated_file(tmp_path):
    unit = compute_unit()
    file = UnitFile(tmp_path, unit.key, "study")
    file.write(unit)
    file.path.write_bytes(file.path.read_bytes()[:500])
    assert file.read() is None


def test_unit_file_name_is_stable(tmp_path):
    key = UnitKey("ad-hc", "../all", "lr", "1", Variant(VariantKind.PERMUTATION, 2))
    identity = b'["ad-hc", "../all", "lr", "1", ["permutation", 2, 0]]'
    expected = tmp_path / "units" / f"{hashlib.sha256(identity).hexdigest()[:20]}.npz"
    assert UnitFile(tmp_path, key, "study").path == expected
