"""Hears laying hens cough and names the cage. docs/python.md shows how to use these names.

Each is imported when it is first used, so that `import flockear` loads neither numpy nor a model.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Alert",
    "Dating",
    "Farm",
    "Hearing",
    "InputError",
    "Place",
    "Sound",
    "analyze",
    "backtest",
    "load_farm",
    "locate",
]

_MODULES = {
    "analyze": "api.analyze",
    "Sound": "pipeline.rows",
    "Hearing": "pipeline.rows",
    "Dating": "pipeline.rows",
    "locate": "api.locate",
    "Place": "api.locate",
    "backtest": "api.backtest",
    "Alert": "api.backtest",
    "load_farm": "farm.file",
    "Farm": "farm",
    "InputError": "errors",
}

if TYPE_CHECKING:
    from flockear.api.analyze import analyze
    from flockear.api.backtest import Alert, backtest
    from flockear.api.locate import Place, locate
    from flockear.errors import InputError
    from flockear.farm import Farm
    from flockear.farm.file import load_farm
    from flockear.pipeline.rows import Dating, Hearing, Sound
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'flockear' has no attribute {name!r}")
        return getattr(import_module(f"flockear.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
