"""Which options of a predictor go together. These checks need no melodies, so they come before any reading."""

from typing import TypeAlias, get_args

from melograph._util.errors import UsageError, check_at_least, check_choice, check_settled, refuse
from melograph.choices import GivenOrVoices, LinesName, PredictorName, Split, Target
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.counted import CountedExperts
from melograph.prediction.ppm import PartialMatcher, PPMSettings
from melograph.prediction.predictor import Predictor

PredictorChoice: TypeAlias = PredictorName | PPMSettings | None

_MIXTURE_ONLY = "is an option of the mixture, and ppm sees only what it predicts"


def check_predictor(predictor: PredictorChoice, given: GivenOrVoices | None) -> None:
    """Refuse an unknown predictor, and `given` with any but the mixture."""
    if predictor is not None and not isinstance(predictor, PPMSettings):
        check_choice("predictor", predictor, get_args(PredictorName))
    if given is not None:
        check_choice("given", given, get_args(GivenOrVoices))
    if predictor not in (None, "mixture"):
        refuse(_MIXTURE_ONLY, given=given)


def check_adapt(adapt: bool, predictor: PredictorChoice, given: GivenOrVoices | None, **kept: object) -> None:
    """Refuse `adapt` with any but a mixture of single lines, or with an option of a model that is `kept` in a file."""
    if not adapt:
        return
    if predictor not in (None, "mixture") or given == "voices":
        raise UsageError("`adapt` is an option of the mixture, given pitch or all")
    refuse("does not go with `adapt`, whose weights could not forget a piece later", **kept)


def check_source(
    *, train: object, model: object, folds: int | None, save: object, split: Split | None = None
) -> None:
    """Refuse any but one source of a model. With `save` there may be none, and the input itself is learned."""
    if model is not None:
        refuse("needs a model to be trained, and `model` is one already", save=save)
    n_sources = sum(source is not None for source in (train, model, folds))
    if n_sources > 1 or (n_sources == 0 and save is None):
        raise UsageError("give exactly one of `train`, `model` and `folds`")
    if folds is not None:
        check_at_least("folds", folds, 2)
    if split is not None:
        check_choice("split", split, get_args(Split))


def targets_of(
    trained: Predictor | None, predictor: PredictorChoice, target: Target | None
) -> tuple[str, ...]:
    """What is predicted. PPM is trained for its targets, and a mixture can predict any."""
    if target is not None:
        check_choice("target", target, get_args(Target))
    settings = trained.options if isinstance(trained, PartialMatcher) else predictor
    if isinstance(settings, PPMSettings):
        check_settled("these settings of ppm", "target", target, settings.target)
        return settings.targets
    return PPMSettings(target=target or "pitch").targets


def lines_to_hear(lines: LinesName | None, given: GivenOrVoices | None) -> LinesName | None:
    """A model that is given the voices predicts them all, unless parts were asked for."""
    if given != "voices":
        return lines
    if lines == "melody":
        raise UsageError("`given=voices` needs several lines, and `lines=melody` leaves one")
    return lines or "voices"


def check_trained(model: Predictor, predictor: PredictorChoice, given: GivenOrVoices | None) -> None:
    """Refuse options that ask for something other than what a model was trained with."""
    name = PartialMatcher.name if isinstance(predictor, PPMSettings) else predictor
    check_settled(f"a {model.name} model", "predictor", name, model.name)
    if isinstance(model, CountedExperts | AllVoices):
        check_settled(f"a model trained with `given={model.given}`", "given", given, model.given)
    elif isinstance(model, PartialMatcher):
        refuse(_MIXTURE_ONLY, given=given)
        if isinstance(predictor, PPMSettings) and predictor != model.options:
            raise UsageError("`model` was trained with other settings of ppm; drop them, or train again")
