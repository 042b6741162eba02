"""The ensemble methods that benchkit and the installed plugins register."""

from benchkit.ensembles import builtin_methods
from benchkit.ensembles.method import validate_ensemble_method
from benchkit.hooks.registry import Hook

ENSEMBLE_METHOD_HOOK = Hook("register_ensemble_methods", "ensemble", validate_ensemble_method, builtin=builtin_methods)
