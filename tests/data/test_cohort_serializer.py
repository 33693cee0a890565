from dataclasses import fields

import pandas as pd
import pytest

from harness.data.cohort import Cohort
from harness.storage.atomic_io import read_bundle
from harness.storage.cohort_serializer import deserialize_cohort, serialize_cohort
from harness.storage.manifest import FORMAT_VERSION
from tests.data.synthetic_cohorts import make_adnimerge, read_cohort
from tests.helpers import make_cohort_table


@pytest.mark.parametrize(
    ("table", "settings"),
    [(make_cohort_table(), {}), (make_adnimerge(), {"harmonize": True, "log": "TAU"})],
    ids=["plain", "ADNIMERGE"],
)
def test_deserialize_cohort_restores_every_field(table, settings, tmp_path):
    cohort = read_cohort(table, **settings)
    (tmp_path / "cohort.npz").write_bytes(serialize_cohort(cohort).to_bytes())
    restored = deserialize_cohort(read_bundle(tmp_path / "cohort.npz"), FORMAT_VERSION)
    assert restored.compute_fingerprint() == cohort.compute_fingerprint()
    for field in fields(Cohort):
        actual, expected = getattr(restored, field.name), getattr(cohort, field.name)
        if isinstance(expected, pd.DataFrame):
            assert actual.to_csv() == expected.to_csv()
        else:
            assert actual == expected


def test_deserialize_cohort_completes_format_1(format_1_directory):
    cohort = deserialize_cohort(
        read_bundle(format_1_directory / "adjusted" / "data" / "cohort.npz"), 1
    )
    assert list(cohort.people.cluster) == list(cohort.people.group)
    assert cohort.people.batch.isna().all()
    assert cohort.harmonized == [cohort.roles["site"]]
