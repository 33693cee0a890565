"""Write api.md from the docstrings of the public names: python docs/generate_api.py."""

import inspect
from pathlib import Path

import harness
import harness_plugins

HEADER = """# API reference

Generated from the docstrings by `python docs/generate_api.py`. The keywords of `run` are the
flags of `harness run --help`.
"""


def format_signature(name, function):
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def format_entry(heading, value):
    """Return the summary line as prose, and the NumPy sections as they are aligned."""
    summary, _, details = inspect.getdoc(value).partition("\n\n")
    paragraphs = [heading, summary]
    if details:
        paragraphs.append(f"```text\n{details}\n```")
    return "\n\n".join(paragraphs)


def list_entries(name, value):
    if inspect.isfunction(value):
        return [format_entry(f"### `{format_signature(name, value)}`", value)]
    entries = [format_entry(f"### `{name}`", value)]
    for method_name, method in vars(value).items():
        if inspect.isfunction(method) and method.__doc__ and not method_name.startswith("_"):
            signature = format_signature(f"{name}.{method_name}", method)
            entries.append(format_entry(f"#### `{signature}`", method))
    return entries


def generate_reference():
    sections = [HEADER.strip()]
    for package in (harness, harness_plugins):
        sections.append(f"## {package.__name__}")
        values = {name: getattr(package, name) for name in sorted(package.__all__)}
        for is_of_kind in (inspect.isfunction, inspect.isclass):
            for name, value in values.items():
                if is_of_kind(value):
                    sections += list_entries(name, value)
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(generate_reference(), encoding="utf-8")
