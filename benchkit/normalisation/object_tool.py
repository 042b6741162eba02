"""The tool that runs a ``Normaliser`` object. A worker process imports this module, so it imports no library."""

from typing import TYPE_CHECKING, ClassVar

from benchkit.plugin.tools import NormaliserTool, Sentences

if TYPE_CHECKING:
    from benchkit.normalisation.interface import Normaliser


class ObjectNormaliserTool(NormaliserTool):
    """Runs the ``normaliser`` that a subclass holds."""

    name = "normaliser"
    normaliser: ClassVar[Normaliser]

    def starts_process_per_call(self, step: str) -> bool:
        return self.normaliser.starts_process_per_call

    def normalise(self, sentences: Sentences) -> Sentences:
        return self.normaliser.normalise(sentences)
