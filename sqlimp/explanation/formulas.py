"""Each formula with its numbers filled in. The results are the measured ones, not recomputed."""

from collections.abc import Sequence

from sqlimp.common.text import amount, decimal, percent
from sqlimp.explanation.rows import ClassRow, ValueRow
from sqlimp.output.document import Definitions
from sqlimp.scoring.catalogue import MEASURES, ColumnScore
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import written

_MOST_TERMS = 6


def class_formulas(
    target: TargetSummary,
    score: ColumnScore,
    values: list[ValueRow],
    classes: list[ClassRow],
    shuffled_gain: float,
    threshold_cost: float,
    design_effect: float,
) -> Definitions:
    classes, rows = [row for row in classes if row.row_count], target.row_count
    named = [row for row in values if not row.is_rest]
    rest, entries = len(named) < len(values), []
    shown = {name: decimal(getattr(score, name)) for name in MEASURES}
    h_y, g_y = decimal(target.entropy), decimal(target.gini_impurity)
    gain, h_x, h_yx = shown["gain"], shown["split_info"], shown["conditional_entropy"]
    shown |= {"entropy": h_y, "gini": g_y, "explained": percent(score.explained)}

    def add(name: str, measure: str, formula: str, filled_in: str) -> None:
        separator = "\n" if len(formula) > 20 else " "
        entries.append((name, f"{formula}{separator}=\xa0{filled_in} =\xa0{shown[measure]}"))

    def entropy(parts: Sequence[ValueRow | ClassRow], more: bool = False) -> str:
        shares = [f"{row.row_count}/{rows}" for row in parts]
        terms = _terms([f"{share} log2({share})" for share in shares], "-", more)
        return f"-{terms}" if parts else terms

    def mean(parts: Sequence[ValueRow | ClassRow], field: str) -> str:
        return _terms([f"{p.row_count}/{rows} × {decimal(getattr(p, field))}" for p in parts], "+")

    add("entropy", "entropy", "H(Y)", entropy(classes))
    add("conditional entropy", "conditional_entropy", "H(Y|X)", mean(values, "entropy"))
    add("gain", "gain", "H(Y) - H(Y|X)", f"{h_y} - {h_yx}")
    add("split info", "split_info", "H(X)", entropy(named, rest))
    add("gain ratio", "gain_ratio", "gain / H(X)", f"{gain} / {h_x}")
    add("Gini", "gini", "G(Y)", "1 - " + _terms([f"({c.row_count}/{rows})²" for c in classes], "-"))
    add("Gini of the split", "gini_impurity", "G(Y|X)", mean(values, "gini_impurity"))
    add("Gini gain", "gini_gain", "G(Y) - G(Y|X)", f"{g_y} - {shown['gini_impurity']}")
    add("within-class entropy", "within_class_entropy", "H(X|Y)", mean(classes, "entropy"))
    add("within-class Gini", "within_class_gini", "G(X|Y)", mean(classes, "gini_impurity"))
    add("Theil's U", "theils_u", "gain / H(Y)", f"{gain} / {h_y}")
    filled_in = f"2 × {gain} / ({h_x} + {h_y})"
    add("symmetric uncertainty", "symmetric_uncertainty", "2 gain / (H(X) + H(Y))", filled_in)
    if score.information_value is not None and len(classes) == 2:
        filled_in = _terms([_evidence(row, classes) for row in named], "+", rest)
        add("information value", "information_value", "Σ (gap in class shares) × |WoE|", filled_in)
    freedom = f"{max(score.distinct_values - 1, 0)} / {max(rows - 1, 0)}"
    named_effect, effect = _times(design_effect)
    formula = f"Gini gain - {named_effect}G(Y) (V - 1) / (N - 1)"
    filled_in = f"{shown['gini_gain']} - {effect}{g_y} × {freedom}"
    add("adjusted Gini gain", "adjusted_gini_gain", formula, filled_in)
    formula, filled_in = "gain - mean gain of a shuffled Y", f"{gain} - {decimal(shuffled_gain)}"
    if effect:
        formula += " in N / design effect rows"
    if threshold_cost:
        formula += " - threshold cost"
        filled_in += f" - {decimal(threshold_cost)}"
    add("adjusted gain", "adjusted_gain", formula, filled_in)
    filled_in = f"{decimal(max(score.adjusted_gain, 0))} / {h_y}"
    add("explained", "explained", "max(adjusted gain, 0) / H(Y)", filled_in)
    return Definitions(entries)


def variance_formulas(
    target: TargetSummary, score: ColumnScore, values: list[ValueRow], design_effect: float
) -> Definitions:
    rows, spread = target.row_count, target.standard_deviation or 0
    share, total = score.variance_explained or 0, rows * spread * spread
    mean = written(target, target.mean)
    mean = f"({mean})" if mean.startswith("-") else mean
    named = [row for row in values if not row.is_rest]
    terms = [f"{row.row_count} × ({written(target, row.mean)} - {mean})²" for row in named]
    between, whole, entries = amount(share * total), amount(total), []

    def add(name: str, formula: str, filled_in: str, result: str) -> None:
        entries.append((name, f"{formula}\n=\xa0{filled_in} =\xa0{result}"))

    filled_in = f"{rows} × {written(target, spread)}²"
    add("total squares", "rows × standard deviation²", filled_in, whole)
    filled_in = _terms(terms, "+", len(named) < len(values))
    add("squares between", "Σ rows × (mean - overall mean)²", filled_in, between)
    filled_in = f"{between} / {whole}"
    add("variance explained", "squares between / total squares", filled_in, percent(share))
    named_effect, effect = _times(design_effect)
    formula = f"variance explained - {named_effect}(values - 1) / (rows - 1)"
    filled_in = f"{percent(share)} - {effect}{score.distinct_values - 1} / {rows - 1}"
    add("adjusted for chance", formula, filled_in, percent(score.adjusted_variance_explained or 0))
    formula = f"adjusted gain / entropy, over the target's {target.classes} classes"
    filled_in = f"{decimal(max(score.adjusted_gain, 0))} / {decimal(target.entropy)}"
    add("explained", formula, filled_in, percent(score.explained))
    return Definitions(entries)


def _times(design_effect: float) -> tuple[str, str]:
    """As a factor in a formula, and filled in. Independent rows need none."""
    return ("design effect × ", f"{design_effect:.2f} × ") if design_effect > 1 else ("", "")


def _evidence(row: ValueRow, classes: list[ClassRow]) -> str:
    shares = [(row.counts[each.name] or 0.5, each.row_count) for each in classes]
    first, second = sorted(shares, key=lambda share: -share[0] / share[1])
    return "({}/{} - {}/{}) × {:.3f}".format(*first, *second, abs(row.weight_of_evidence or 0))


def _terms(terms: list[str], sign: str, more: bool = False) -> str:
    """Joined so that lines break only between terms."""
    shown = terms[:_MOST_TERMS] + (["…"] if more or terms[_MOST_TERMS:] else [])
    return f" {sign}\xa0".join(term.replace(" ", "\xa0") for term in shown) or "0"
