"""Invented subjects, and a short way from tables to a screened cohort."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.leakage import screen_label_leakage
from harness.data.loader import load_cohort
from harness.data.site_confounding import check_site_confounding
from harness.settings import Settings
from harness_tasks.demo import simulate
from harness_tasks.layouts import harness_layouts
from harness_tasks.tasks import label_conversion
from tests.helpers import make_cohort_table

CLASSES = ["CN", "MCI", "AD"]
LAYOUTS = harness_layouts()
# The diagnosis at months 0, 12, 36 and 48; "" is a visit without one.
COURSES = {
    "normal": ["CN", "CN", "CN", "CN"],
    "early converter": ["MCI", "Dementia"],
    "converter": ["MCI", "", "Dementia", "Dementia"],
    "late converter": ["MCI", "MCI", "MCI", "Dementia"],
    "lost": ["MCI", "MCI"],
    "unclear": ["MCI", "MCI", "", "Dementia"],
    "demented": ["Dementia", "Dementia"],
}


def list_sources(tables):
    tables = tables if isinstance(tables, list) else [tables]
    return [table if isinstance(table, pd.DataFrame) else str(table) for table in tables]


def read_cohort(tables, layouts=(), **values):
    settings = Settings.from_mapping(values)
    classes = settings.classes or CLASSES
    cohort = load_cohort(list_sources(tables), settings, [*LAYOUTS, *layouts], classes)
    labels = {"diagnosis": cohort.people.diagnosis}
    cohort = screen_label_leakage(cohort, labels, settings)
    check_site_confounding(cohort, labels, settings)
    return cohort


def count_classes(cohort):
    return cohort.people.groupby("diagnosis").group.nunique().to_dict()


def count_converters(cohort):
    return (label_conversion(cohort.people, cohort.history) == "converter").sum()


def save_tables(directory, **tables):
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    return [directory / f"{name}.csv" for name in tables]


def make_noise_table(row_count=120, column_count=5, seed=0):
    """Return subjects with alternating labels and no signal."""
    table = make_cohort_table({"CN": row_count}, column_count, signal=0, seed=seed)
    return table.assign(diagnosis=np.resize(["CN", "AD"], row_count))


def make_repeated_table(noise=0.6, column_count=12, seed=0):
    """Return three consecutive rows for each of 40 subjects."""
    table = make_noise_table(40, column_count, seed).loc[np.repeat(range(40), 3)]
    table.iloc[:, 2:] += np.random.default_rng(seed + 1).normal(0, noise, (120, column_count))
    return table.reset_index(drop=True)


def make_adnimerge():
    generator = np.random.default_rng(0)
    rows = []
    for number, course in enumerate(list(COURSES.values()) * 10, 1):
        first = {"CN": "SMC" if number % 2 else "CN", "MCI": "LMCI", "Dementia": "AD"}[course[0]]
        for month, diagnosis in zip([0, 12, 36, 48], course):
            row = {
                "RID": number * 7,
                "PTID": f"999_S_{number * 7:04d}",
                "VISCODE": f"m{month}" if month else "bl",
                "M": month,
                "SITE": number % 3 + 1,
                "COLPROT": "ADNI2",
                "EXAMDATE": f"{2010 + month // 12}-03-{number % 28 + 1:02d}",
                "DX_bl": first,
                "DX": "" if number == 1 and not month else diagnosis,
                "AGE": 60 + number % 23,
                "PTGENDER": ["Male", "Female"][number % 2],
                "APOE4": -4 if number == 2 else number % 3,
                "MMSE": 30 - len(diagnosis),
                "EcogSPMem": generator.random(),
                "Hippocampus": round(generator.normal(7000, 900)),
                "Hippocampus_bl": 7000 + number,
                "ICV": round(generator.normal(1.5e6, 1e5)),
                "FDG": generator.normal(1.2, 0.1),
                "ABETA": ">1700" if number == 3 else f"{generator.normal(900, 200):.1f}",
                "TAU": f"{generator.normal(300, 50):.1f}",
                "IMAGEUID": generator.integers(1e6),
            }
            rows.append(row)
    return pd.DataFrame(rows)


def make_course_table(visit_months):
    """Return 20 CN, 20 MCI and 20 AD subjects at each visit. Ten with MCI convert at month 24."""
    generator = np.random.default_rng(0)
    rows = []
    for number in range(60):
        for visit, month in visit_months.items():
            is_converted = number % 6 == 1 and month >= 24
            date = pd.Timestamp("2015-03-01") + pd.Timedelta(days=number + round(30.44 * month))
            stage = 2 if is_converted else number % 3
            rows.append((9000 + 7 * number, visit, month, date, stage, generator.normal()))
    return pd.DataFrame(rows, columns=["person", "visit", "month", "date", "stage", "value"])


def make_adni_table(visit_months, date_column="EXAMDATE", visit_column="VISCODE2"):
    """Return the key columns of an ADNI table, and the course that they come from."""
    course = make_course_table(visit_months)
    dates = course.date.dt.strftime("%Y-%m-%d")
    keys = {"RID": course.person, visit_column: course.visit, date_column: dates}
    return pd.DataFrame(keys), course


def make_dxsum():
    table, course = make_adni_table({"sc": -1, "bl": 0, "m12": 12, "m24": 24, "m36": 36})
    return table.assign(DIAGNOSIS=course.stage + 1, DXCONFID=course.stage + course.person % 2)


def make_amyloid_pet():
    """SUMMARY_SUVR is the subject's number, plus a hundredth for each month."""
    table, course = make_adni_table({"bl": 1, "m24": 24}, "SCANDATE")
    return table.assign(
        TRACER="FBP",
        qc_flag=2,
        SUMMARY_SUVR=(course.person - 9000) / 7 + course.month / 100,
        SUMMARY_VOLUME=(5000 + 300 * course.value).round(),
        AMYLOID_STATUS=course.person % 2,
    )


def make_freesurfer():
    table, course = make_adni_table({"sc": -1, "m24": 24})
    volumes = {
        f"ST{region}": 3500 + 400 * np.roll(course.value, shift)
        for shift, region in enumerate(["29SV", "32CV", "15CV"])
    }
    return table.assign(OVERALLQC="Pass", **volumes)


def write_example_tables(directory):
    """Write the input files that the manual's examples read."""
    save_tables(
        Path(directory),
        cohort=simulate(),
        table=make_cohort_table(),
        oasis=make_cohort_table({"Nondemented": 20, "Demented": 20, "Converted": 4}),
        ADNIMERGE=make_adnimerge(),
        DXSUM=make_dxsum(),
        amyloid=make_amyloid_pet(),
        freesurfer=make_freesurfer(),
    )
