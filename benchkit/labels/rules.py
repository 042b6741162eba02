"""Loading a rule set from a TOML file and the files that it extends."""

import hashlib
import json
import os
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from benchkit.errors import BenchkitError, format_choices
from benchkit.hooks.registry import get_registry
from benchkit.hooks.resources import create_resource_hook
from benchkit.labels import level_rules
from benchkit.labels.mapping_table import is_mapping_table, read_mapping_table
from benchkit.labels.tag_rules import Accept, Merge, Rewrite, TagMapping, Tagset, is_in_scope
from benchkit.schema.contraction import Contraction
from benchkit.settings import DATA_DIRECTORY, OneOrMore, TomlTable, read_toml


class _RuleTables(TomlTable):
    rewrite: tuple[Rewrite, ...] = ()
    mapping: tuple[TagMapping, ...] = ()
    accept: tuple[Accept, ...] = ()
    merge: tuple[Merge, ...] = ()
    contraction: tuple[Contraction, ...] = ()
    feature: tuple[level_rules.Feature, ...] = ()
    feature_order: tuple[level_rules.FeatureOrder, ...] = ()
    lemma_rewrite: tuple[level_rules.LemmaRewrite, ...] = ()
    lemma_fold: tuple[level_rules.LemmaFold, ...] = ()
    lemma_accept: tuple[level_rules.LemmaAccept, ...] = ()
    argument: tuple[level_rules.Argument, ...] = ()
    promote: tuple[level_rules.Promote, ...] = ()
    attachment: tuple[level_rules.Attachment, ...] = ()


class RuleFile(_RuleTables):
    """The schema of one rule file."""

    extends: OneOrMore[str] = ("default",)
    tagset: tuple[Tagset, ...] = ()


class Rules(_RuleTables):
    """A loaded rule set. The first matching rule of a type applies; a file's rules precede those that it extends."""

    name: str
    digest: str
    tagsets: dict[str, Tagset]

    @cached_property
    def conversion_graph(self) -> dict[str, dict[str, bool]]:
        """For each tagset, the tagsets that one rewrite step converts it to, and whether that step is ``finer``."""
        graph: dict[str, dict[str, bool]] = {name: {} for name in self.tagsets}
        for target in self.tagsets:
            for rule in (rule for rule in self.rewrite if rule.to and is_in_scope(target, rule.to)):
                for source in (source for source in self.tagsets if is_in_scope(source, rule.source)):
                    graph[source][target] = graph[source].get(target, False) or rule.finer
        return graph

    def get_tags(self, tagset: str | None) -> frozenset[str]:
        """Return the tags of ``tagset``; an empty set if it is unknown."""
        return self.tagsets[tagset].tags if tagset in self.tagsets else frozenset()

    def validate_tagset(self, name: str | None) -> None:
        """Raise ``BenchkitError`` if ``name`` is set and is not a declared tagset."""
        if name and name not in self.tagsets:
            plugin_errors = get_registry(TAGSET_HOOK).format_errors()
            raise BenchkitError(f"There is no tagset '{name}'. {format_choices(name, self.tagsets)}{plugin_errors}")

    @property
    def listed_tags(self) -> set[str]:
        """The tags of all tagsets."""
        return {tag for tagset in self.tagsets.values() for tag in tagset.tags}

    @property
    def rewritten_labels(self) -> set[str]:
        """The labels that rewrites or mappings replace."""
        return {label for rules in (self.rewrite, self.mapping) for rule in rules for label in rule.tags}

    @property
    def compared_tags(self) -> set[str]:
        """The tags that rules accept or merge."""
        accepted = {tag for rule in self.accept for tag in (rule.gold, *rule.also)}
        return accepted | {tag for rule in self.merge for tag in rule.tags}

    def has_label(self, tagset: str | None, label: str) -> bool:
        """Return whether ``label``, without any feature suffix, is a tag of ``tagset``."""
        return tagset in self.tagsets and self.tagsets[tagset].has_label(label)

    def split_alternatives(self, tagset: str | None, label: str) -> list[str]:
        """Return the tags of ``tagset`` in a ``label`` such as ``JJ|VBN``; an empty list for any other label."""
        return self.tagsets[tagset].split_alternatives(label) if tagset in self.tagsets else []

    def get_title(self, tagset: str | None) -> str:
        return self.tagsets[tagset].title if tagset in self.tagsets else tagset or "a tagset of its own"

    def get_contractions(self, tagset: str | None) -> list[Contraction]:
        return [rule for rule in self.contraction if is_in_scope(tagset, rule.tagset)]


class _TagsetFile(TomlTable):
    tagset: tuple[Tagset, ...] = ()


@cache
def _read_tagsets(directory: Path) -> dict[str, Tagset]:
    """Return the tagsets of a resource directory. They may derive from each other and from the built-in ones."""
    path = directory / "tagsets.toml"
    builtin_tagsets = {} if directory == DATA_DIRECTORY else _read_tagsets(DATA_DIRECTORY)
    tagsets: dict[str, Tagset] = {}
    for tagset in read_toml(path, _TagsetFile).tagset if path.exists() else ():
        tagsets[tagset.name] = _resolve_tagset(tagset, builtin_tagsets | tagsets, path)
    return tagsets


def _list_rule_files(directory: Path) -> dict[str, Path]:
    """Return the rule files of a resource directory by name. Each is validated when it is loaded."""
    return {path.stem: path for path in sorted((directory / "rules").glob("*.toml"))}


TAGSET_HOOK = create_resource_hook("tagset", _read_tagsets)
RULE_SET_HOOK = create_resource_hook("rule set", _list_rule_files)


def load_rules(name: str | os.PathLike[str] = "default") -> Rules:
    """Load and validate a rule set, including the files that it extends.

    Args:
        name: The name of a registered rule set, or the path of a TOML file or a two-column table.

    Returns:
        The merged rules, with all registered and declared tagsets.

    Raises:
        BenchkitError: If a file is missing or invalid, or refers to an undeclared tagset or relation.
    """
    files: dict[Path, RuleFile] = {}
    _collect_rule_files(os.fspath(name), Path(), files)
    tagsets = dict(get_registry(TAGSET_HOOK).items)
    for path, file in reversed(files.items()):
        for tagset in file.tagset:
            tagsets[tagset.name] = _resolve_tagset(tagset, tagsets, path)
    for path, file in files.items():
        _validate_scopes(file, tagsets, path)

    # An unused 'mapping' is excluded, so that the digest equals that of stored runs whose rules lack the key.
    excluded_keys = {"tagset", "extends"} | (set() if any(file.mapping for file in files.values()) else {"mapping"})
    content = [[file.model_dump(exclude=excluded_keys) for file in files.values()]]
    content.append([tagset.model_dump() for tagset in tagsets.values()])
    tables: dict[str, Any] = {
        rule_type: [_include_dialects(rule, tagsets) for file in files.values() for rule in getattr(file, rule_type)]
        for rule_type in _RuleTables.model_fields
    }
    rules = Rules(
        name=os.fspath(name),
        digest=hashlib.sha256(json.dumps(content, default=sorted).encode()).hexdigest(),
        tagsets=tagsets,
        **tables,
    )
    _validate_relations(rules)
    return rules


def _collect_rule_files(name: str, base_directory: Path, files: dict[Path, RuleFile]) -> None:
    rule_sets = get_registry(RULE_SET_HOOK)
    path = rule_sets.items.get(name) or base_directory / Path(name).expanduser()
    if not path.is_file():
        valid_names = format_choices(name, rule_sets.items) + rule_sets.format_errors()
        raise BenchkitError(f"'{name}' is neither a rule file nor a registered rule set. {valid_names}")
    if not any(path.samefile(loaded_path) for loaded_path in files):
        files[path] = _read_rule_file(path)
        for base in files[path].extends:
            _collect_rule_files(base, path.parent, files)


def _read_rule_file(path: Path) -> RuleFile:
    if is_mapping_table(path):
        return RuleFile(mapping=(read_mapping_table(path),))
    if path.is_relative_to(DATA_DIRECTORY):
        return _read_shipped_rule_file(path, path.read_bytes())
    return read_toml(path, RuleFile)


@lru_cache(maxsize=32)
def _read_shipped_rule_file(path: Path, _content: bytes) -> RuleFile:
    """Parse ``path`` once for each ``_content``. Nearly every API call loads the default rules."""
    return read_toml(path, RuleFile)


def _resolve_tagset(tagset: Tagset, known_tagsets: dict[str, Tagset], path: Path) -> Tagset:
    """Return ``tagset`` with the tags and properties that it inherits through ``like``."""
    for name in (tagset.like, tagset.dialect_of):
        if name and name not in known_tagsets:
            raise BenchkitError(f"{path}: there is no tagset '{name}'. {format_choices(name, known_tagsets)}")
    base = known_tagsets[tagset.like] if tagset.like else tagset
    return Tagset(
        name=tagset.name,
        title=tagset.title or tagset.name,
        language=tagset.language or base.language,
        tags=(base.tags | tagset.tags) - tagset.without,
        with_features=tagset.with_features or base.with_features,
        dialect=tagset.dialect,
        dialect_of=tagset.dialect_of,
        fixed_tags={form.lower(): tag for form, tag in tagset.fixed_tags.items()},
        tag_forms=tagset.tag_forms,
    )


def _include_dialects(rule: TomlTable, tagsets: dict[str, Tagset]) -> TomlTable:
    """Return ``rule`` with the dialects of each tagset added to its scopes. A step between tagsets is unchanged."""
    if isinstance(rule, Rewrite) and rule.to:
        return rule
    keys = ("source", "to") if isinstance(rule, Rewrite | Accept) else ("tagset",)
    scopes = {key: scope for key in keys if (scope := getattr(rule, key, ()))}
    dialects = [tagset for tagset in tagsets.values() if tagset.dialect_of]
    return rule.model_copy(
        update={
            key: (*scope, *(dialect.name for dialect in dialects if is_in_scope(dialect.dialect_of, scope)))
            for key, scope in scopes.items()
        }
    )


def _validate_scopes(file: RuleFile, tagsets: dict[str, Tagset], path: Path) -> None:
    """Raise ``BenchkitError`` if a scope in ``file`` matches no tagset, since its rule would silently never apply."""
    directed: list[Rewrite | Accept] = [*file.rewrite, *file.accept]
    undirected: list[Merge | Contraction | level_rules.LemmaRule] = [*file.merge, *file.contraction]
    undirected += [*file.lemma_rewrite, *file.lemma_fold, *file.lemma_accept]
    scopes = [rule.source + rule.to for rule in directed] + [rule.tagset for rule in undirected]
    for pattern in (pattern for scope in scopes for pattern in scope):
        if not any(is_in_scope(name, (pattern,)) for name in tagsets):
            raise BenchkitError(
                f"{path}: there is no tagset '{pattern}'. {format_choices(pattern, tagsets)}\n"
                "Or declare it in a [[tagset]] table, with its name and its tags."
                + get_registry(TAGSET_HOOK).format_errors()
            )


def _validate_relations(rules: Rules) -> None:
    relations = {rule.relation for rule in rules.argument}
    promote_relations = [name for rule in rules.promote for name in (rule.relation, *rule.moving)]
    for name in [*promote_relations, *(name for rule in rules.attachment for name in rule.relations)]:
        if name not in relations:
            raise BenchkitError(
                f"{rules.name}: no [[argument]] declares the relation '{name}'. {format_choices(name, relations)}"
            )
