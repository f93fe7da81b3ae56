"""Estimators for scikit-learn's pipelines. They need the extra `sqlimp[sklearn]`."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from sqlimp.common.errors import SqlimpError, install_advice
from sqlimp.common.notes import Note, NoteKind

try:
    import pandas
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import ClassifierTags, check_array
    from sklearn.utils.multiclass import type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(f"sqlimp.sklearn needs an extra. {install_advice('sklearn')}") from error

from sqlimp.common.names import find_columns
from sqlimp.common.options import ModelOptions, Names, as_list, one_of, whole_number
from sqlimp.counting.classes import MOST_CLASSES
from sqlimp.models.frames import outputs_for
from sqlimp.models.leaks import leaks_among, left_out_notes, used_notes
from sqlimp.ranking.rank import rank
from sqlimp.ranking.result import Ranking
from sqlimp.scorecards.bins import bins
from sqlimp.scorecards.given_cuts import Cuts
from sqlimp.selection.picker import Method
from sqlimp.selection.result import Selection
from sqlimp.selection.select import NothingToPick, select
from sqlimp.sources.arrays import as_frame, names_of, package_of, renamed, with_column
from sqlimp.stats.arrays import Floats
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE

__all__ = ["Selector", "WoeEncoder"]

_FEWEST_ROWS_A_CLASS = 5


class _BadInput(SqlimpError, ValueError):
    """scikit-learn's callers expect a `ValueError`."""


class _Training(NamedTuple):
    table: Any  # with the target, the weights and the groups in it
    target: str
    options: ModelOptions


class _Estimator(BaseEstimator):  # type: ignore[misc]
    categorical: Names
    numeric: Names
    special: Names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags

    def _in_own_words(self, message: str) -> str:
        """With its parameters in place of flags, and without advice on flags that it lacks."""
        names = {"-k": "k"} | {f"--{name.replace('_', '-')}": name for name in self.get_params()}
        own = re.sub(r"(?<!\S)-[a-z-]+", lambda flag: names.get(flag[0], flag[0]), message)
        cause, *advice = re.split(r"(?<=\.) (?=[A-Z])", own)
        return " ".join([cause, *(each for each in advice if not re.search(r" --\w", each))])

    def _warn_of(self, notes: list[Note]) -> None:
        """Nobody reads a pipeline's notes, so those on doubtful columns become warnings."""
        for note in notes:
            if note.kind in (NoteKind.LEAK, NoteKind.PERSONAL):
                text = self._in_own_words(note.replace("--columns", "--categorical"))
                warnings.warn(text, stacklevel=3)

    @contextmanager
    def _value_errors(self) -> Iterator[None]:
        try:
            yield
        except SqlimpError as error:
            raise _BadInput(self._in_own_words(str(error))) from None

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame as it is, and anything else as an array."""
        if not package_of(X):
            # NumPy would turn the numbers of a list into text, where they stand beside text.
            dtype = object if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else None
            X = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> _Training:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        table = as_frame(self._checked(X, reset=True))
        self._names = [*map(str, names_of(table))]
        if len(set(self._names)) < len(self._names):
            raise SqlimpError("Two columns have the same name. Rename one.")
        if len(table) == 1:
            raise SqlimpError("There is only 1 sample, so there is nothing to tell apart.")
        y = y if isinstance(y, pandas.Series) else column_or_1d(y, warn=True)
        table, target = with_column(table, "target", y, "y")
        categorical = as_list(self.categorical)
        options = ModelOptions(
            categorical=[*categorical, target] if _is_classes(y) else categorical,
            numeric=self.numeric,
            special=self.special,
            flat=True,  # an estimator answers for the columns that it was given
        )
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float64)
            if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
                raise SqlimpError("sample_weight takes a finite number of 0 or more for each row.")
            if not weights.any():
                raise SqlimpError("Sample weights must not all be zero.")
            table, name = with_column(table, "weight", weights, "sample_weight")
            options["weight" if _are_few_copies(weights) else "sample_weight"] = name
        if groups is not None:
            table, name = with_column(table, "group", groups, "groups")
            options["entity"] = options["exclude"] = name
        return _Training(table, target, options)


def _are_few_copies(weights: Floats) -> bool:
    """Whether to count each row as so many copies, which scikit-learn expects of whole weights.

    Copies would make chance look real, so that is safe only where too few come of it to judge.
    """
    return bool((weights % 1 == 0).all() and weights.sum() < FEWEST_ROWS_TO_JUDGE)


def _is_classes(y: Any) -> bool:
    """Whether numbers stand for classes. Whole ones do, unless they seldom repeat, as prices do."""
    known = pandas.Series(y).infer_objects().dropna()
    if known.dtype.kind not in "iuf" or not np.isfinite(numbers := known.to_numpy(float)).all():
        return False
    most = min(MOST_CLASSES, len(numbers) / _FEWEST_ROWS_A_CLASS)
    return bool(2 < known.nunique() <= most and type_of_target(numbers) == "multiclass")


class Selector(SelectorMixin, _Estimator):  # type: ignore[misc]
    """Keeps the `k` columns that `select` picks by `cmim`, `jmi` or `mrmr`, or the top of `rank`.

    After `fit`, `result_` is the `Selection` or `Ranking`.
    """

    def __init__(
        self,
        k: int = 10,
        method: str = "cmim",
        *,
        keep: Names = None,
        categorical: Names = None,
        numeric: Names = None,
        special: Names = None,
    ) -> None:
        self.k, self.method, self.keep = k, method, keep
        self.categorical, self.numeric, self.special = categorical, numeric, special

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        with self._value_errors():
            method = one_of("method", self.method, ("rank", *get_args(Method)))
            k = whole_number("k", self.k, 1)
            table, target, options = self._training(X, y, sample_weight, groups)
            choose = self._ranked if method == "rank" else self._selected
            self.result_: Any = choose(table, target, k, **options)
        self._warn_of(self.result_.notes)
        self.support_ = np.isin(self._names, [column.name for column in self.result_])
        return self

    def transform(self, X: Any) -> Any:
        """A frame stays a frame, so that its columns keep their types."""
        check_is_fitted(self)
        table, kept = self._checked(X, reset=False), self.get_support(indices=True).tolist()
        if package_of(table) == "pyarrow":
            return table.select(kept)
        return getattr(table, "iloc", table)[:, kept]

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return self.support_

    def _selected(self, source: Any, target: str, k: int, **options: Any) -> Selection:
        """A pipeline needs some columns, even where all are nearly identifiers."""
        options |= {"method": self.method, "keep": self.keep}
        try:
            return select(source, target, k, **options)
        except NothingToPick:
            return select(source, target, k, adjust=False, **options)

    def _ranked(self, source: Any, target: str, k: int, **options: Any) -> Ranking:
        kept = find_columns(self.keep, self._names)
        ranking = rank(source, target, top=k, **options)
        if any("leak" in column.flags for column in ranking):
            leaks = leaks_among(rank(source, target, **options).columns, kept)
            options["exclude"] = [*as_list(options.get("exclude")), *leaks]
            ranking = rank(source, target, top=k, **options)
            ranking.notes.extend(left_out_notes(leaks))
        ranking.notes.extend(used_notes(ranking, kept))
        return ranking


class WoeEncoder(OneToOneFeatureMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Turns each column into its bins' weights of evidence, for two classes.

    The arguments are those of `sqlimp.bins`. After `fit`, `binning_` is its result.
    """

    def __init__(
        self,
        *,
        min_share: float = 0.05,
        max_bins: int = 10,
        monotone: bool = False,
        cuts: Cuts = None,
        positive: object = None,
        keep: Names = None,
        adjust: bool = True,
        categorical: Names = None,
        numeric: Names = None,
        special: Names = None,
    ) -> None:
        self.min_share, self.max_bins, self.monotone = min_share, max_bins, monotone
        self.cuts, self.positive, self.keep, self.adjust = cuts, positive, keep, adjust
        self.categorical, self.numeric, self.special = categorical, numeric, special

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        with self._value_errors():
            table, target, options = self._training(X, y, sample_weight, groups)
            self.binning_ = bins(table, target, **(self.get_params() | options))
        self._warn_of(self.binning_.notes)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        with self._value_errors():
            table = as_frame(self._checked(X, reset=False))
            weights = outputs_for(self.binning_._model, renamed(table, self._names))
        skipped = np.zeros(len(table))  # a leak or a column of lists, say, has no bins
        return np.column_stack([weights.get(f"{name}_woe", skipped) for name in self._names])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = super().get_feature_names_out(input_features)
        return np.array([f"{name}_woe" for name in names], object)
