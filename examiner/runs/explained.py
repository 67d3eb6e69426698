"""A run that was saved without the causes of its lost points gets them from its saved masks."""

from collections.abc import Iterator

from examiner.runs.executor import Executor
from examiner.runs.marking import mark_again
from examiner.runs.saved import SavedRun
from examiner.scorecard import ArrangementMarks, Losses
from examiner.scoring.evaluation import Evaluation, MarkedScene
from examiner.scoring.summary import Entry


def explained(run: SavedRun, executor: Executor) -> SavedRun:
    """The run with its causes. Its figures stay as they were saved, and nothing is written."""
    return _Explained(run, executor) if run.overview.causes is None else run


class _Explained(SavedRun):
    """The causes are by today's rules, so they add up to today's score."""

    def __init__(self, run: SavedRun, executor: Executor) -> None:
        super().__init__(run.folder)
        was = run.overview
        evaluation = Evaluation(was.exam, was.contract, coco=False)
        self._losses: list[Losses | None] = []
        for marks, floor in mark_again(run, executor):
            evaluation.add(MarkedScene.of(marks, Entry.of(floor), (), (), was.contract))
            self._losses.append(marks.losses)
        now = evaluation.overview(was.solution)
        families = {
            name: family.model_copy(update={"causes": now.families[name].causes})
            for name, family in was.families.items()
        }
        self.overview = was.model_copy(update={"causes": now.causes, "families": families})

    def marks(self) -> Iterator[ArrangementMarks]:
        for marks, losses in zip(super().marks(), self._losses, strict=True):
            yield marks.model_copy(update={"losses": losses})
