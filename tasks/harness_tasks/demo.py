"""A simulated cohort shaped like the papers'. Nobody in it is real."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness import Layout, hookimpl

if TYPE_CHECKING:
    import pandas as pd

# The 90 cerebral regions of the AAL atlas are these, left and right.
REGIONS = """
Precentral Frontal_Sup Frontal_Sup_Orb Frontal_Mid Frontal_Mid_Orb Frontal_Inf_Oper Frontal_Inf_Tri
Frontal_Inf_Orb Rolandic_Oper Supp_Motor_Area Olfactory Frontal_Sup_Medial Frontal_Med_Orb Rectus
Insula Cingulum_Ant Cingulum_Mid Cingulum_Post Hippocampus ParaHippocampal Amygdala Calcarine Cuneus
Lingual Occipital_Sup Occipital_Mid Occipital_Inf Fusiform Postcentral Parietal_Sup Parietal_Inf
SupraMarginal Angular Precuneus Paracentral_Lobule Caudate Putamen Pallidum Thalamus Heschl
Temporal_Sup Temporal_Pole_Sup Temporal_Mid Temporal_Pole_Mid Temporal_Inf
"""
# The loss, in noise SDs, from a typical control to typical AD.
DECLINE = {
    "MRI": {"Hippocampus": 1.5, "Amygdala": 1.1, "ParaHippocampal": 1.0, "Temporal_Mid": 0.7},
    "PET": {"Cingulum_Post": 1.4, "Angular": 1.2, "Precuneus": 1.0, "Parietal_Inf": 0.7},
}


def simulate(sizes: Sequence[int] = (52, 99, 51), seed: int = 0) -> pd.DataFrame:
    """Simulate subjects along one axis of severity.

    Parameters
    ----------
    sizes : sequence of int
        The numbers of CN, MCI and AD subjects.
    seed : int

    Returns
    -------
    table : DataFrame of shape (sum(sizes), 191)
    """
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(seed)
    stages = generator.permutation(np.repeat([0, 1, 2], sizes))
    row_count = len(stages)
    severity = generator.normal(np.array([0, 0.35, 1])[stages], np.array([0.2, 0.3, 0.22])[stages])
    ages = generator.normal(74 + stages, 6.5).round(1)
    sites = generator.integers(4, size=row_count)
    sexes = generator.choice(["F", "M"], row_count)
    education = generator.normal(16 - 0.4 * stages, 3)
    mmse = generator.normal(np.array([29, 27, 23.8])[stages], 1 + 0.5 * stages)
    dementia_cdr = generator.choice([0.5, 1], row_count)
    columns = {
        "subject": [f"SIM{number:04d}" for number in range(1, row_count + 1)],
        "diagnosis": np.array(["CN", "MCI", "AD"])[stages],
        "site": np.array(["A", "B", "C", "D"])[sites],
        "age": ages,
        "sex": sexes,
        "education": education.clip(6, 22).round(),
        "MMSE": mmse.clip(10, 30).round(),
        "CDR": np.where(stages == 2, dementia_cdr, stages / 2),
    }
    for modality, declines in DECLINE.items():
        whole_brain = generator.normal(-0.02 * (ages - 75), 0.35)
        whole_brain = whole_brain + generator.normal(0, 0.2, 4)[sites]
        for region in REGIONS.split():
            decline = declines.get(region, 0.1) * severity
            bilateral = whole_brain + generator.normal(0, 0.6, row_count) - decline
            for side in "LR":
                values = 1 + 0.08 * (bilateral + generator.normal(0, 0.7, row_count))
                columns[f"{modality}_{region}_{side}"] = values.round(4)
    tangles = generator.normal(0.5 * severity, 0.3)
    columns["CSF_ABETA"] = np.exp(generator.normal(5.35 - 0.42 * severity, 0.24)).round(1)
    columns["CSF_TAU"] = np.exp(generator.normal(4.2 + tangles, 0.25)).round(1)
    columns["CSF_PTAU"] = np.exp(generator.normal(3.15 + tangles, 0.25)).round(1)
    return pd.DataFrame(columns)


@hookimpl
def harness_demo() -> pd.DataFrame:
    return simulate()


@hookimpl
def harness_layouts() -> list[Layout]:
    return [
        Layout(
            "the simulated cohort",
            signature=["MRI_Hippocampus_L", "PET_Angular_L", "CSF_PTAU", "subject", "diagnosis"],
            modalities={name: [f"{name}_*"] for name in ("MRI", "PET", "CSF")},
            leave_out={"described, not a biomarker": ["age", "sex", "education"]},
        )
    ]
