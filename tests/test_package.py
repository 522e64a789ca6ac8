"""Properties of the package as a whole: its exports, its layers, and its start-up."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

import satred
from satred.criteria.registry import CRITERIA
from tests.conftest import ROOT

# A package imports only from earlier lines. Packages on one line do not import each other.
# A subpackage that is not listed belongs to its parent.
LAYERS = [
    "errors",
    "runtime",
    "bitsets",
    "formatting",
    "data",
    "data.discretization",
    "data.io",
    "data.examples cnf",
    "discernibility",
    "measures",
    "criteria engines.common",
    "engines.sat engines.ilp engines.search engines.diagrams",
    "engines",
    "reduction",
    "theory.fca theory.dependencies",
    "theory rules certificates heuristics",
    "prediction",
    "sklearn study",
    "cli",
]
LAYER_INDICES = {package: index for index, line in enumerate(LAYERS) for package in line.split()}
SYNTAX_TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in ROOT.glob("satred/**/*.py")
}


def list_imported_modules(module):
    imports = (node for node in ast.walk(SYNTAX_TREES[module]) if isinstance(node, ast.ImportFrom))
    targets = ((f"{node.module}.{alias.name}", node.module) for node in imports for alias in node.names)
    modules = {submodule if submodule in SYNTAX_TREES else parent for submodule, parent in targets}
    return modules & SYNTAX_TREES.keys()


def find_package(module):
    return max(
        (package for package in LAYER_INDICES if f"{module}.".startswith(f"satred.{package}.")), key=len
    )


def test_every_export_resolves():
    imports = [node for node in SYNTAX_TREES["satred"].body if isinstance(node, ast.ImportFrom)]
    assert len(imports) > 40
    for node in imports:
        for alias in node.names:
            # `x as x` is what makes type checkers treat the name as exported.
            assert alias.asname == alias.name and alias.name in dir(satred)
            expected = getattr(__import__(node.module, fromlist=[alias.name]), alias.name)
            assert getattr(satred, alias.name) is expected


def test_imports_between_packages_point_one_way():
    package_imports = {
        (module, find_package(module), find_package(imported))
        for module in SYNTAX_TREES.keys() - {"satred", "satred.__main__"}
        for imported in list_imported_modules(module)
    }
    assert not [
        (module, imported)
        for module, package, imported in sorted(package_imports)
        if imported != package and LAYER_INDICES[imported] >= LAYER_INDICES[package]
    ]


def test_imports_between_modules_have_no_cycle():
    graph = {module: list_imported_modules(module) for module in SYNTAX_TREES}
    assert set(TopologicalSorter(graph).static_order()) == SYNTAX_TREES.keys()


def test_no_module_outside_criteria_tests_the_name_of_a_criterion():
    # The verifier has its own table of definitions. The excluded words also name relations and options.
    names = CRITERIA.keys() - {"dominance", "entropy"}
    violations = [
        (module, constant.value)
        for module, tree in SYNTAX_TREES.items()
        if not module.startswith(("satred.criteria", "satred.certificates"))
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        for constant in ast.walk(node)
        if isinstance(constant, ast.Constant) and constant.value in names
    ]
    assert not violations


def test_no_test_patches_a_constant_that_a_kernel_reads():
    """Numba compiles globals into the machine code, so a patched value would persist in the disk cache."""
    kernel_globals = {
        (module.rpartition(".")[2], name.id)
        for module, tree in SYNTAX_TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(decorator).startswith("compile_") for decorator in node.decorator_list)
        for name in ast.walk(node)
        if isinstance(name, ast.Name) and name.id.isupper()
    }
    patched_names = {
        target
        for path in ROOT.glob("tests/**/*.py")
        for target in re.findall(r'setattr\(\s*"?(?:\w+\.)*(\w+)(?:,\s*"|\.)(\w+)"', path.read_text("utf-8"))
    }
    assert kernel_globals and patched_names and not kernel_globals & patched_names


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "satred", "--help"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "argparse" in imported and not imported & {"numpy", "numba"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"criterion": [0, 1]}, "y="), ({"time_limit": "5"}, "number of seconds"), ({"jobs": "2"}, "jobs")],
)
def test_an_argument_of_the_wrong_type_raises_input_error(arguments, message):
    with pytest.raises(satred.InputError, match=message):
        satred.reduce([[0], [1]], **arguments)
