import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.schema.clustering import RowSample, find_clustering_evidence
from harness.data.schema.number_patterns import find_identifier_evidence
from harness.data.schema.session_names import split_session_names
from tests.data.synthetic_cohorts import make_noise_table, make_repeated_table, read_cohort
from tests.helpers import make_cohort_table

NOISE = make_noise_table()
IS_AD = (NOISE.diagnosis == "AD").to_numpy()
REPEATED = make_repeated_table()
PERSON = np.repeat(range(40), 3)
SESSION = np.tile([1, 2, 3], 40)


def test_infer_schema_leaves_out_named_and_evident_columns():
    table = make_cohort_table()
    is_ad = table.diagnosis == "AD"
    score = (26 + 2 * table.x2 - 3 * is_ad).round()
    nuisances = {
        **dict.fromkeys(["TotalMMSE", "Mini Mental State", "ACE-III", "MoCA_total", "FAQ"], score),
        **dict.fromkeys(["MMST", "3MS", "SLUMS", "TICS_total", "Mini-Cog", "totalmoca"], score),
        **dict.fromkeys(["HospitalNo", "Fallnummer"], (5e6 + 2e5 * table.x0).round()),
        "carrier": ["P01", "P02", "P03"] * 20,
        **dict.fromkeys(["CDMEMORY", "Global CDR score", "bl_ADAS13", "time_to_AD"], table.x0),
        "GlobalCDR": 0.5 * (table.x0 > 0),
        "Scan Date": "2020-01-01",
        "drawn": pd.date_range("2020-01-01", periods=60).strftime("%d/%m/%Y"),
        "seen": pd.date_range("2020-01-01", periods=60, freq="9D").strftime("%Y%m%d").astype(int),
        "Centre": ["a", "b"] * 30,
        "entry": np.arange(60)[::-1] + 101,
        "tube": [f"Z{index}q" for index in range(60)],
        "clinician_view": np.where(is_ad & (table.x0 > 0), "dementia", "normal"),
        "tray": ["plate_1", "plate_2", "plate_3"] * 20,
        "make": ["Siemens", "Philips"] * 30,
    }
    cohort = read_cohort(table.assign(**nuisances))
    assert set(cohort.left_out) == {*nuisances, "subject", "diagnosis"}
    assert set(cohort.evidence) == set(cohort.left_out)


def test_infer_schema_keeps_measurements_with_suspicious_names():
    table = make_cohort_table()
    names = [
        "Label_17",
        "original_glcm_Id",
        "CDR2",
        "ACE",
        "LIPID-P-1",
        "target",
        "batch",
        "Angiotensin_Converting",
        "visit_gap",
        "status",
    ]
    measurements = {name: table.x0 + index for index, name in enumerate(names)}
    volumes = {
        "Label_53": (4000 + 400 * table.x1).round(),
        "ICV": (1.5e6 + 1e5 * table.x2).round(),
        "ace_inhibitor": [0, 1] * 30,
        "year_of_education": [9, 12, 16] * 20,
        "time_to_peak": table.x0,
        "flat": np.resize(np.random.default_rng(0).choice(range(200, 5000), 59, replace=False), 60),
    }
    cohort = read_cohort(table.assign(**measurements, **volumes))
    assert set(cohort.left_out) == {"subject", "diagnosis"}


def test_keep_overrides_inferred_role_but_not_label():
    table = NOISE.assign(
        MMSE=np.resize([29, 25, 27], 120), tray=np.resize(["run1", "run2", "run3"], 120)
    )
    cohort = read_cohort(table, keep="mmse,tray")
    assert {"MMSE", "tray"} <= set(cohort.features)
    assert "batch" not in cohort.roles
    with pytest.raises(InputError, match="label column cannot be a feature"):
        read_cohort(table, keep="diagnosis")


def make_nuisance(kind, generator):
    """Return a column that predicts the label of NOISE and measures nothing."""
    is_flipped = generator.random(120) < 0.03
    block = np.where(generator.random(120) < 0.15, ~IS_AD, IS_AD)
    offset = generator.integers(10_000, 10_000_000)
    if kind == "random identifier":
        return offset + 500_000 * block + generator.choice(500_000, 120, replace=False)
    if kind == "serial identifier":
        return offset + 3000 * block + generator.permutation(120)
    if kind == "enrolment order":
        return np.argsort(np.argsort(block + generator.random(120))) + 1
    if kind == "date":
        dates = pd.Timestamp("2012-01-01") + pd.to_timedelta(
            900 * block + generator.integers(900, size=120), "D"
        )
        return dates.strftime(["%Y%m%d", "%Y-%m-%d", "%d %b %Y"][offset % 3])
    if kind == "label copy":
        return np.array([[0, 1], ["no", "yes"], [7, 3]][generator.integers(3)])[
            (IS_AD ^ is_flipped).astype(int)
        ]
    if kind == "plate":
        return [f"run{2 * is_late + generator.integers(2)}" for is_late in block]
    return offset + 17 * generator.permutation(60)[np.arange(120) // 4 * 2 + IS_AD]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "kind",
    [
        "random identifier",
        "serial identifier",
        "enrolment order",
        "date",
        "label copy",
        "plate",
        "family",
    ],
)
def test_nuisance_column_of_any_name_is_no_feature(kind, seed):
    generator = np.random.default_rng([seed, len(kind)])
    name = "".join(generator.choice(list("bcdfgklmnprstXYZ_"), 7))
    table = NOISE.assign(**{name: make_nuisance(kind, generator)})
    assert name not in read_cohort(table.sample(frac=1, random_state=seed)).features


def test_find_identifier_evidence_rarely_flags_measurements():
    generator = np.random.default_rng(0)
    labels = IS_AD.astype(int)
    flagged_count = 0
    for _ in range(200):
        normal = generator.normal(size=120) + generator.uniform(0, 2) * labels
        for values in (50_000 + 5000 * normal, 50_000 * np.exp(0.3 * normal)):
            flagged_count += (
                find_identifier_evidence(values.round(), labels, is_lone=True) is not None
            )
    assert flagged_count <= 8


def test_unique_integers_of_unknown_kind_get_warning():
    table = NOISE.assign(quantity=(500_000 + 40_000 * NOISE.x0).round())
    (warning,) = read_cohort(table).warnings
    assert "--drop quantity" in warning


def test_find_clustering_evidence_accepts_integer_measurements():
    generator = np.random.default_rng(0)
    for _ in range(40):
        severity = generator.normal(size=150)
        frame = pd.DataFrame(
            severity[:, None] + generator.normal(0, generator.uniform(0.05, 1), (150, 6))
        ).add_prefix("x")
        sample = RowSample(frame, (severity > 0).astype(int), list(frame))
        score = pd.Series(generator.uniform(3, 15) * severity).round()
        assert find_clustering_evidence(score, sample) is None


@pytest.mark.parametrize(
    "template",
    [
        "talk_K{0:02d}_{1}",
        "K{0:02d}_tp{1}.long.K{0:02d}",
        "sub-{0:03d}_ses-M{1}2_T1w",
        "K{0}V{1}",
        "take{1}-K{0}.wav",
        "OAS3{0:04d}_MR_d0{1}29",
        "K{0}_2020{1}{0:03d}",
        "K{0}{2}",
        "K{0}#{1}",
    ],
)
def test_split_session_names_finds_subjects(template):
    names = pd.Series(
        [
            template.format(person, session, "xabc"[session])
            for person, session in zip(PERSON, SESSION)
        ]
    )
    subjects = split_session_names(names, PERSON % 2).subjects
    np.testing.assert_array_equal(pd.factorize(subjects)[0], PERSON)


@pytest.mark.parametrize(
    "template",
    [
        "{site:03d}_S_{index:04d}",
        "{label}_{rank}",
        "{label}_M{rank}",
        "C{site}-{number}",
        "ADNI_scan_{index}",
        "S{site}_T{index}",
    ],
)
def test_split_session_names_keeps_distinct_subjects(template):
    fields = [
        {
            "site": index // 6,
            "number": index % 6,
            "index": index,
            "rank": index // 2,
            "label": NOISE.diagnosis[index],
        }
        for index in range(120)
    ]
    names = pd.Series([template.format(**values) for values in fields])
    assert split_session_names(names, IS_AD.astype(int)) is None


@pytest.mark.parametrize(
    ("column", "settings"),
    [("name", {}), ("clip", {}), ("subject", {}), ("clip", {"subject": "clip"})],
)
def test_load_cohort_splits_recording_names(column, settings):
    names = [f"talk_K{person:02d}_{session}" for person, session in zip(PERSON, SESSION)]
    table = REPEATED.drop(columns="subject").assign(**{column: names})
    assert read_cohort(table, **settings).people.group.nunique() == 40


def test_independent_rows_disables_splitting():
    table = NOISE.assign(subject=[f"K{index // 2}_tp{index % 2}" for index in range(120)])
    assert read_cohort(table, independent_rows=True).people.group.nunique() == 120


@pytest.mark.parametrize(
    "values",
    [40_000 + 37 * PERSON, PERSON + 1, [f"Z{person}q" for person in PERSON]],
    ids=["sparse", "dense", "text"],
)
@pytest.mark.parametrize(
    "row_counter", [{}, {"ID": range(120)}], ids=["alone", "beside a row counter"]
)
def test_load_cohort_infers_repeated_subject(values, row_counter):
    table = (
        REPEATED.drop(columns="subject")
        .assign(chart=values)
        .sample(frac=1, random_state=0)
        .assign(**row_counter)
    )
    cohort = read_cohort(table)
    assert (cohort.roles["subject"], cohort.people.group.nunique()) == ("chart", 40)


@pytest.mark.parametrize(
    ("column", "settings"), [("FamilyID", {}), ("kin", {}), ("kin", {"group": "kin"})]
)
def test_load_cohort_links_families(column, settings):
    table = REPEATED.assign(subject=NOISE.subject, **{column: 1000 + PERSON})
    cohort = read_cohort(table, **settings)
    assert column not in cohort.features
    assert list(cohort.people.group) == list(range(120))
    assert list(cohort.people.cluster) == list(3 * PERSON)


def test_load_cohort_keeps_numbered_relatives_apart():
    names = [f"F{person}_{session}" for person, session in zip(PERSON, SESSION)]
    people = read_cohort(REPEATED.assign(subject=names, family=PERSON)).people
    assert (people.group.nunique(), people.cluster.nunique()) == (120, 40)


@pytest.mark.parametrize("has_subject", [True, False])
def test_load_cohort_accepts_many_level_category(has_subject):
    jobs = np.random.default_rng(0).choice(
        [f"job {a}{b}" for a in "abcdefgh" for b in "abcde"], 120
    )
    table = NOISE.assign(occupation=jobs)
    assert (
        read_cohort(
            table if has_subject else table.drop(columns="subject")
        ).people.cluster.nunique()
        == 120
    )


@pytest.mark.parametrize(
    "values", [[2, 1, 3], [12, 0, 24], ["m12", "bl", "m24"], ["mid", "pre", "post"]]
)
def test_load_cohort_infers_visit_counter(values):
    cohort = read_cohort(REPEATED.assign(occasion=values * 40))
    assert cohort.roles["visit"] == "occasion"
    np.testing.assert_array_equal(cohort.features.x0, REPEATED.x0[1::3])


@pytest.mark.parametrize(
    ("table", "evidence"),
    [
        (REPEATED.drop(columns="subject").assign(take=SESSION), "'take' counts up"),
        (NOISE.drop(columns="subject").assign(visit=[1, 2] * 60), "several visits"),
        (NOISE.assign(subject=range(120), visit=["bl", "m12"] * 60), "several visits"),
    ],
    ids=["counter", "no subject", "row counter"],
)
def test_load_cohort_rejects_anonymous_visits(table, evidence):
    with pytest.raises(InputError, match=f"{evidence}.*--subject COL"):
        read_cohort(table)
    assert len(read_cohort(table, independent_rows=True).people) == 120


def test_load_cohort_splits_decimal_subject_names():
    table = REPEATED.assign(subject=PERSON + SESSION / 10)
    assert read_cohort(table).people.group.nunique() == 40


def test_load_cohort_rejects_site_code_that_resembles_visit_counter():
    diagnoses = np.random.default_rng(0).permutation(NOISE.diagnosis)
    table = NOISE.assign(subject=[*range(60)] * 2, v7=np.repeat([1, 2], 60), diagnosis=diagnoses)
    with pytest.raises(InputError, match=r"--subject v7\+subject.*--visit v7"):
        read_cohort(table)
    assert len(read_cohort(table, subject="v7+subject").people) == 120
    assert len(read_cohort(table, visit="v7").people) == 60


@pytest.mark.parametrize(("name_column", "names"), [("Protein", ["M1", "M2"]), ("v7", ["a", "b"])])
def test_load_cohort_rejects_long_table_with_one_scale(name_column, names):
    table = NOISE.rename(columns=dict(zip(["x0", "x1"], names)))
    long_table = table.melt(["subject", "diagnosis"], names, name_column, "level")
    with pytest.raises(InputError, match=f"--pivot {name_column}=level"):
        read_cohort(long_table)


def test_load_cohort_orders_visits_by_date_of_any_name():
    dates = {"Datum": ["2016-03-01", "2015-03-01", "2017-03-01"] * 40, "geboren": "1941-05-06"}
    cohort = read_cohort(REPEATED.assign(**dates))
    np.testing.assert_array_equal(cohort.features.x0, REPEATED.x0[1::3])


def test_load_cohort_joins_on_visit_date_of_any_name():
    labels = NOISE[["subject", "diagnosis"]].assign(seen="2015-03-01")
    scans = NOISE.drop(columns="diagnosis")
    with pytest.raises(InputError, match="nearest date"):
        read_cohort([labels, scans.assign(imaged="2020-03-01")])
    assert len(read_cohort([labels, scans.assign(assay_date="2020-03-01")]).people) == 120
