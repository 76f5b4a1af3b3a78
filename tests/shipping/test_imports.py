import subprocess
import sys
from importlib.metadata import distribution, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.shipping.source import PROJECT, ROOT, imports, top_level_imports

OURS = {"pipeline", "simulator", "benchmarks", "live", "tests"}
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = {extra: list(map(Requirement, lines)) for extra, lines in PROJECT["optional-dependencies"].items()}


def names_of(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


@pytest.fixture(scope="module")
def providers():
    return {module: set(map(canonicalize_name, found)) for module, found in packages_distributions().items()}


def libraries(modules, providers):
    return {
        name for module in set(modules) - sys.stdlib_module_names - OURS for name in providers.get(module, {module})
    }


def list_imported_libraries(package, providers):
    """Several distributions share a namespace such as `google`, so there the subpackage identifies one."""
    found = set()
    for top_level, *rest in {tuple(name.split(".")[:2]) for names in imports(package).values() for name in names}:
        candidates = libraries([top_level], providers)
        prefix = "/".join([top_level, *rest, ""])
        owners = {name for name in candidates if len(candidates) > 1 and has_file_under(name, prefix)}
        found |= owners or candidates
    return found


def has_file_under(library, prefix):
    return any(path.as_posix().startswith(prefix) for path in distribution(library).files)


@pytest.mark.parametrize(
    ("package", "allowed"), [("pipeline", set()), ("simulator", set()), ("live", {"pipeline"})], ids=str
)
def test_the_product_and_the_simulator_stand_alone(package, allowed):
    assert top_level_imports(package) & OURS - {package} == allowed


def test_the_dependencies_are_what_the_package_imports(providers):
    imported = list_imported_libraries("pipeline", providers)
    optional = set().union(*(names_of(EXTRAS[extra]) for extra in EXTRAS.keys() - {"dev"}))

    assert imported - names_of(REQUIRED) == optional - names_of(REQUIRED) - {"s3fs"}  # fsspec loads it
    assert names_of(REQUIRED) - imported == {"rapidocr", "tzdata"}  # only their data files are used


def test_the_live_test_and_the_suite_import_only_what_their_targets_install(providers):
    developing = names_of(REQUIRED).union(*map(names_of, EXTRAS.values()))

    assert list_imported_libraries("live", providers) - names_of(REQUIRED) == set()
    assert list_imported_libraries("tests", providers) - developing == set()
    assert list_imported_libraries("simulator", providers) - developing == set()


def test_every_dependency_names_its_oldest_version():
    assert [r.name for r in REQUIRED if not any(bound.operator == ">=" for bound in r.specifier)] == []


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_help_loads_no_library_but_click(providers):
    assert libraries(loaded_by("--help"), providers) & names_of(REQUIRED) == {"click"}


def test_status_loads_no_heavy_library(project, providers):
    project.with_policies(2).run()
    loaded = libraries(loaded_by("status", project.path), providers) & names_of(REQUIRED)

    assert "click" in loaded
    assert loaded - {"chardet", "click", "filelock", "orjson", "pydantic", "tzdata", "tzlocal"} == set()


def test_a_publication_does_not_load_pandas(project):
    project.with_policies(2)
    code = "import sys; from pipeline.cli import main; main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", code, "run", project.path, "--now"]
    modules = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()

    assert "pyarrow" in modules
    assert "pandas" not in modules
