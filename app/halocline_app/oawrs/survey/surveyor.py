"""The survey of the beams on screen, and the chosen shoal. Free of Qt."""

from collections.abc import Callable
from dataclasses import replace

from halocline.oawrs import Recipe, Shoal
from halocline.oawrs.imaging import is_survey, survey_of
from halocline.oawrs.survey.survey_map import Survey
from halocline_app.oawrs.pictures.making import MethodPicture
from halocline_app.shell.jobs import NewJob
from halocline_app.shell.value import Value

_ONLY_COUNTING = ("target_strength_db", "target_strength_doubt_db", "loss_doubt_db")


class Surveyor:
    def __init__(self, new_job: NewJob) -> None:
        self.job = new_job("Inverting the pings")
        self.wanted = Value(False)
        self.found: Value[Survey | None] = Value(None)
        self.chosen: Value[Shoal | None] = Value(None)
        self._solved: tuple[object, ...] = ()

    @property
    def unfinished(self) -> bool:
        return self.wanted.value and self.job.state.value.stale

    def forget(self) -> None:
        self.job.reset()
        self._solved = ()
        for value in (self.chosen, self.found):
            value.set(None)
        self.wanted.set(False)

    def survey(self, cbf: MethodPicture, then: Callable[[Survey | None], object]) -> None:
        """The last map stays until the next is ready, so that a film does not flicker."""
        recipe, stored, found = cbf.recipe, cbf.formed.stored, self.found.value
        kept = stored and stored.survey
        if not (kept if stored else is_survey(cbf.source, recipe, cbf.beams)):
            self.forget()
            then(None)
            return
        asked = cbf.formed, _for_solving(recipe)

        def show(survey: Survey | None) -> bool:
            self._solved = asked
            self.chosen.set(None)
            self.found.set(survey)
            then(survey)
            return False  # a failure is still shown

        self.wanted.set(True)
        self.job.reset()
        if stored and kept:
            show(Survey(map=kept, shoals=stored.shoals, targets=None, notices=()))
        elif asked == self._solved and found and found.recount:
            show(replace(found, shoals=found.recount(recipe.survey, recipe.sea)))
        else:
            self.job.submit(
                lambda progress: survey_of(cbf.source, recipe, cbf.beams, progress),
                show,
                failed=lambda error: show(None),
            )


def _for_solving(recipe: Recipe) -> object:
    plain = recipe.updated(dict.fromkeys(_ONLY_COUNTING, 0.0))
    return plain.survey, plain.sea, plain.level
