"""Calling one hook on every plugin. An invalid plugin is recorded with its error and does not affect the others."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint
from typing import Any

import pluggy

from benchkit.errors import BenchkitError, format_choices
from benchkit.hooks import specs
from benchkit.hooks.discovery import (
    EXTENSION_GROUP,
    TOOL_GROUP,
    deduplicate_entry_points,
    guard_plugin_import,
    is_importing_plugin,
    list_entry_points,
)
from benchkit.hooks.import_check import find_fatal_imports

NAME_RULE = "a name of lower-case letters, digits, - and _, other than all and none"
BUILT_IN = "benchkit"
"""The provider of the items that ``Hook.builtin`` registers."""
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
SHIPPED_TOOL_PREFIX = "benchkit_plugins."


@dataclass(frozen=True, eq=False)
class Hook[T]:
    """A hook, as declared by the package that uses its items.

    Attributes:
        name: The name of the function in ``specs``.
        noun: What messages call an item, such as ``"scorer"``.
        validate: Takes one registered object and returns its items by name. Raises if the object is invalid.
        builtin: The module whose implementation of the hook registers the built-in items.
    """

    name: str
    noun: str
    validate: Callable[[Any], Mapping[str, T]]
    builtin: object | None = None


@dataclass(frozen=True)
class HookRegistry[T]:
    """The result of calling one hook on all plugins.

    Attributes:
        noun: What messages call an item.
        items: The usable items by name, in order of registration. The built-in ones come first.
        providers: For each item name, the plugin module that registered it, or ``BUILT_IN``.
        errors: Messages, by the name of a plugin that is invalid or of an item that is in conflict.
    """

    noun: str
    items: dict[str, T] = field(default_factory=dict)
    providers: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def get_item(self, name: str) -> T:
        """Return the item ``name``. Raises ``BenchkitError`` with the valid names and the plugin errors."""
        if name in self.items:
            return self.items[name]
        if name in self.errors:
            raise BenchkitError(f"The {self.noun} '{name}' is unavailable: {self.errors[name]}.")
        raise BenchkitError(
            f"There is no {self.noun} '{name}'. {format_choices(name, self.items)}{self.format_errors()}"
        )

    def format_errors(self) -> str:
        """Return one line for each plugin error, to append to an error that a missing item may have caused."""
        return "".join(f"\nPlugin fault ({name}): {message}." for name, message in self.errors.items())


_registry_cache: dict[Hook[Any], HookRegistry[Any]] = {}


def get_registry[T](hook: Hook[T]) -> HookRegistry[T]:
    """Return the registry of ``hook`` for the installed plugins. It is built once for each process."""
    if is_importing_plugin():  # the importing module has not defined its hooks yet, so do not cache the result
        return build_registry(hook)
    if hook not in _registry_cache:
        _registry_cache[hook] = build_registry(hook)
    return _registry_cache[hook]


def build_registry[T](hook: Hook[T], entry_points: Iterable[EntryPoint] | None = None) -> HookRegistry[T]:
    """Register the built-in module and each valid plugin with one manager, and collect their items.

    Args:
        hook: The hook to call.
        entry_points: The plugins to load. The default is the installed ones.

    Returns:
        The items and the errors. Of two plugins that use one name, neither item is usable. A built-in item stays
        usable, and the plugin that uses its name is invalid.
    """
    registry, manager = HookRegistry[T](hook.noun), _create_manager()
    builtin_items = collect_items(hook, hook.builtin, manager) if hook.builtin else []
    _add_items(registry, builtin_items, BUILT_IN)
    plugins = deduplicate_entry_points(list_entry_points(hook.name) if entry_points is None else entry_points)
    import_errors = find_fatal_imports(
        plugin.module for plugin in plugins if not plugin.module.startswith(SHIPPED_TOOL_PREFIX)
    )
    plugin_errors = {}
    for plugin in plugins:
        message = import_errors.get(plugin.module)
        if not message:
            try:
                items = _load_items(hook, plugin, manager)
                if reserved := [name for name, _ in items if registry.providers.get(name) == BUILT_IN]:
                    raise ValueError(f"the {hook.noun} '{reserved[0]}' is built in; use another name")
                _add_items(registry, items, plugin.value)
            except (Exception, SystemExit) as error:
                message = f"{type(error).__name__}: {error}"
        if message:
            plugin_errors[plugin] = f"the plugin {plugin.value} does not load: {message}"
    for plugin, message in plugin_errors.items():
        is_name_taken = plugin.name in registry.items or plugin.name in registry.errors
        registry.errors[f"{plugin.name} ({plugin.value})" if is_name_taken else plugin.name] = message
    return registry


def collect_items[T](hook: Hook[T], module: object, manager: pluggy.PluginManager | None = None) -> list[tuple[str, T]]:
    """Register ``module`` with ``manager``, call its implementation of ``hook`` alone, and validate the result.

    Args:
        hook: The hook to call.
        module: The plugin. It is unregistered again if it is invalid.
        manager: The manager that holds the valid plugins. The default is an empty one.

    Returns:
        The name and value of each item.

    Raises:
        Exception: ``module`` implements an unknown hook or none, its hook raises, or an object is invalid.
    """
    manager = manager or _create_manager()
    other_plugins = manager.get_plugins()
    objects: list[object] = []
    try:
        manager.register(module, name=str(id(module)))
        manager.check_pending()
        if not manager.get_hookcallers(module):
            raise TypeError(f"the module registers no {hook.noun}; mark its {hook.name} with @benchkit.hookimpl")
        manager.subset_hook_caller(hook.name, other_plugins)(register=objects.append)
        return [item for registered in objects for item in hook.validate(registered).items()]
    except BaseException:
        manager.unregister(module)
        raise


def is_valid_name(name: object) -> bool:
    """Return whether ``name`` follows ``NAME_RULE``."""
    return isinstance(name, str) and bool(_NAME.fullmatch(name)) and name not in ("all", "none")


def _create_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(specs.PROJECT_NAME)
    manager.add_hookspecs(specs)
    return manager


def _load_items[T](hook: Hook[T], plugin: EntryPoint, manager: pluggy.PluginManager) -> list[tuple[str, T]]:
    with guard_plugin_import():
        module = plugin.load()
        items = collect_items(hook, module, manager)
    other_hooks = {caller.name for caller in manager.get_hookcallers(module) or ()} - {"register_tools"}
    if plugin.group == TOOL_GROUP and other_hooks:
        raise TypeError(f"{min(other_hooks)} requires an entry point in the group '{EXTENSION_GROUP}'")
    return items


def _add_items[T](registry: HookRegistry[T], items: Iterable[tuple[str, T]], provider: str) -> None:
    for name, item in items:
        if name in registry.providers:
            registry.items.pop(name, None)
            registry.errors[name] = (
                f"both {registry.providers[name]} and {provider} use this name: remove or rename one"
            )
        else:
            registry.items[name], registry.providers[name] = item, provider
