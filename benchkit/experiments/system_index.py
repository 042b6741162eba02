"""The system names of an experiment: ``TAGGER@TRAINING``, or only ``TAGGER`` if there is one training set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchkit.ensembles.specs import EnsembleSpec
from benchkit.errors import BenchkitError
from benchkit.experiments.planning import DatasetPlan
from benchkit.experiments.score_table import PRETRAINED, Cell, CellResult
from benchkit.inference.results import SystemResult


class SystemIndex:
    """Maps the systems of one dataset to the cells of its score table.

    Attributes:
        ensembles: Each ensemble for each training set. Its members are that set's taggers and the pretrained ones.
    """

    def __init__(self, plan: DatasetPlan, specs: Sequence[EnsembleSpec]) -> None:
        self._plan, self._has_one_training_set = plan, len(plan.listed_set_names) == 1
        self._variants = {
            variant.variant_name.lower(): variant
            for tagger in plan.taggers.values()
            for variant in plan.run_plan.list_variants(tagger)
        }
        self.ensembles: dict[Cell, EnsembleSpec] = {}
        for training in plan.listed_set_names:
            for spec in specs:
                qualified = self._qualify_members(spec, training)
                is_pretrained = not (self._has_one_training_set or any("@" in name for name in qualified.members))
                self.ensembles[Cell(PRETRAINED if is_pretrained else training, spec.name)] = qualified

    @property
    def ensemble_texts(self) -> list[str]:
        """The distinct ensembles, as values of ``ScoringConfig.ensemble``."""
        return list(dict.fromkeys(spec.text for spec in self.ensembles.values()))

    def get_cell(self, tagger: str, training: str) -> Cell:
        """Return the cell of ``tagger`` for the set ``training``, or for ``PRETRAINED`` if it is not trainable."""
        variant = self._variants[tagger.lower()]
        return Cell(training if variant.is_trainable else PRETRAINED, variant.variant_name)

    def get_system_name(self, cell: Cell) -> str:
        """Return the name by which a finding refers to ``cell``."""
        is_unqualified = self._has_one_training_set or cell.training == PRETRAINED
        return cell.tagger if is_unqualified else f"{cell.tagger}@{cell.training}"

    def get_name_in_run(self, cell: Cell) -> str:
        """Return the system name of ``cell`` in the run, where the name of an ensemble lists its members."""
        return self.ensembles[cell].name if cell in self.ensembles else self.get_system_name(cell)

    def iter_cells(self) -> Iterator[Cell]:
        """Yield each cell of the listed training sets once."""
        taggers = (self.get_cell(name, training) for training in self._plan.listed_set_names for name in self._variants)
        yield from dict.fromkeys([*taggers, *self.ensembles])

    def qualify_result(self, cell_result: CellResult) -> SystemResult:
        """Return the system result of ``cell_result``, with the names in its record qualified by training set."""
        record = cell_result.system_result.record
        names = {key: getattr(record, key) for key in ("name", "respells", "overrules")}
        update = {
            key: self.get_system_name(Cell(cell_result.cell.training, name)) for key, name in names.items() if name
        }
        return replace(cell_result.system_result, record=record.model_copy(update=update))

    def _qualify_members(self, spec: EnsembleSpec, training: str) -> EnsembleSpec:
        """Return ``spec`` with explicit members, named as they are after training on the set ``training``."""
        if self._has_one_training_set:
            return spec
        if spec.source:
            raise BenchkitError(
                f"The ensemble {spec.text} refers to its members by name, so it supports one training set only.\n"
                "Use 'trusted' without a source, which is fitted for each training set."
            )
        taggers = self._plan.taggers.values()
        default_names = [
            tagger.name for tagger in taggers if tagger.tool.has_nbest or not spec.method.uses_probabilities
        ]
        members = (self.get_system_name(self.get_cell(name, training)) for name in spec.members or default_names)
        return replace(spec, members=tuple(sorted(members)))
