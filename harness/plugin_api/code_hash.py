"""Hash the code that one plugin can reach, so that stale results are never reused.

Plugin code is followed definition by definition, so another classifier in the same module or
package does not change the hash. Libraries are identified by name alone.
"""

import ast
import dataclasses
import dis
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.metadata import entry_points
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from harness.plugin_api.classifier import ACCELERATED_FUNCTIONS, Classifier

RESULT_FIELDS = ("build", "space", "path", "refit", "unlabeled", "inputs", *ACCELERATED_FUNCTIONS)
LIBRARY_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def hash_classifier(classifier: Classifier) -> str:
    """Return a digest that changes with any code that can change the classifier's results."""
    values = {name: getattr(classifier, name) for name in RESULT_FIELDS}
    return hash_code({name: value for name, value in values.items() if value})


def hash_code(value: Any) -> str:
    """Return a digest of `value` and of the plugin code that it refers to."""
    description = _describe(value, set())
    return hashlib.sha256(description.encode()).hexdigest()[:16]


def _describe(value: Any, visited: set[Any]) -> str:
    if isinstance(value, FunctionType | type):
        return _describe_definition(value, visited)
    if isinstance(value, ModuleType):
        return _describe_module(value.__name__, visited)
    if isinstance(value, set | frozenset):
        return repr(sorted(_describe(item, visited) for item in value))
    parts = _get_parts(value)
    if parts is None:
        return re.sub(r" at 0x\w+", "", repr(value))
    return "[" + ",".join(_describe(part, visited) for part in parts) + "]"


def _get_parts(value: Any) -> list[Any] | None:
    """Return the components of a container or a callable wrapper, or None for other values."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType | staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if dataclasses.is_dataclass(value):
        return [type(value), *vars(value).values()]
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    return None


def _describe_definition(definition: FunctionType | type, visited: set[Any]) -> str:
    if id(definition) in visited:
        return definition.__qualname__
    visited.add(id(definition))
    parts: list[Any] = [definition.__qualname__]
    if isinstance(definition, FunctionType):
        parts += [cell.cell_contents for cell in definition.__closure__ or ()]
    if not _is_plugin_module(definition.__module__):
        parts.append(definition.__module__)
    elif isinstance(definition, FunctionType):
        parts += _get_function_parts(definition, visited)
    else:
        parts += _get_class_parts(definition)
    return _describe(parts, visited)


def _get_class_parts(definition: type) -> list[Any]:
    members = {}
    for name, member in vars(definition).items():
        is_code = isinstance(member, FunctionType | staticmethod | classmethod | property)
        if is_code or not name.startswith("_"):
            members[name] = member
    return [definition.__bases__, members]


def _get_function_parts(function: FunctionType, visited: set[Any]) -> list[Any]:
    parts: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    package = function.__globals__.get("__package__")
    for code in _walk_code(function.__code__):
        instructions = list(dis.get_instructions(code))
        for index, instruction in enumerate(instructions):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                parts.append(function.__globals__.get(instruction.argval))
            elif instruction.opname == "IMPORT_NAME":
                # The two preceding constants are the relative level and the imported names.
                arguments = [item for item in instructions[:index] if item.opname != "EXTENDED_ARG"]
                level, names = (item.argval for item in arguments[-2:])
                module_name = resolve_name("." * level + instruction.argval, package)
                parts.append(_describe_import(module_name, names or (), visited))
    return parts


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)


def _describe_import(module_name: str, imported_names: Any, visited: set[Any]) -> str:
    """Describe an import without executing it. An imported name may be a submodule."""
    submodule_names = [f"{module_name}.{name}" for name in imported_names]
    return "".join(_describe_module(name, visited) for name in [module_name, *submodule_names])


def _describe_module(module_name: str, visited: set[Any]) -> str:
    if module_name in visited or not _is_plugin_module(module_name):
        return module_name
    visited.add(module_name)
    path = _find_source(module_name)
    if path is None:
        return module_name
    tree = ast.parse(path.read_bytes())
    package = module_name
    if path.name != "__init__.py":
        package = module_name.rpartition(".")[0]
    parts = [ast.unparse(tree)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            parts += [_describe_module(alias.name, visited) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported_module = resolve_name("." * node.level + (node.module or ""), package)
            imported_names = [alias.name for alias in node.names]
            parts.append(_describe_import(imported_module, imported_names, visited))
    return "".join(parts)


def _find_package_file(package: str) -> Path | None:
    """Return the file of a top-level module, or None for a notebook or a plugin file."""
    if package == "__main__":
        return None
    if package in sys.modules:
        origin = getattr(sys.modules[package], "__file__", None)
    else:
        origin = getattr(find_spec(package), "origin", None)
    return Path(origin) if origin else None


def _find_source(module_name: str) -> Path | None:
    package, *submodules = module_name.split(".")
    package_file = _find_package_file(package)
    if package_file is None:
        return None
    candidates = [package_file]
    if submodules:
        stem = package_file.parent.joinpath(*submodules)
        is_package = package_file.name == "__init__.py"
        candidates = [stem / "__init__.py", stem.with_suffix(".py")] if is_package else []
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


@cache
def _get_plugin_packages() -> set[str]:
    return {point.module.partition(".")[0] for point in entry_points(group="harness")}


def _is_plugin_module(module_name: str | None) -> bool:
    """Return whether a module is a plugin package or the user's own code, and not a library."""
    package = (module_name or "__main__").partition(".")[0]
    if package == "harness" or package in sys.stdlib_module_names:
        return False
    package_file = _find_package_file(package)
    if package_file is None or package in _get_plugin_packages():
        return True
    return LIBRARY_DIRECTORY_NAMES.isdisjoint(package_file.parts)
