"""The tables that dementia researchers bring."""

from harness import Layout, hookimpl
from harness_tasks.layouts import adni, clinica, generic, nacc, oasis, olink, redcap


@hookimpl
def harness_layouts() -> list[Layout]:
    modules = [generic, adni, nacc, oasis, clinica, redcap, olink]
    return [layout for module in modules for layout in module.LAYOUTS]
