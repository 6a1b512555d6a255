"""lint-imports checks only the packages that its contract names, so one that is left out would be free of it."""

import pkgutil
import re
import tomllib
from pathlib import Path

import flockear
import flockear_services

ROOT = Path(__file__).parents[1]
PACKAGES = {
    f"{root.__name__}.{module.name}"
    for root in (flockear, flockear_services)
    for module in pkgutil.iter_modules(root.__path__)
}


def test_every_package_has_a_layer():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (contract["layers"] for contract in contracts if contract["type"] == "layers")
    assert set(re.findall(r"[\w.]+", " ".join(layers))) == PACKAGES


def test_no_folder_escapes_the_contract_for_want_of_an_init_file():
    folders = {file.parent for root in (flockear, flockear_services) for file in Path(root.__path__[0]).rglob("*.py")}
    assert {folder for folder in folders if not (folder / "__init__.py").exists()} == set()
