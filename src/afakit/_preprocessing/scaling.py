"""Fitting each feature's scale on the training rows: normal scores, a range, or a natural scale."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from afakit._core.tasks import Classification, Task
from afakit._preprocessing.encoding import Encoding, category_effects, has_high_cardinality
from afakit._preprocessing.transform import Scaler

KNOTS = 129
TAIL = 0.002  # the share of ranks at each end that get the same score
LOWEST_SCORE = float(ndtri(TAIL))

# The search for natural scales
MAX_COLUMNS = 128
MAX_ROWS = 5000
ROWS_PER_COLUMN = 4  # with fewer, least squares cannot tell the scales apart
# A column's new scale must lower the log of the squared error by this much, and by more than
# chance would: twice the log-likelihood must rise by the second number.
MIN_GAIN = 0.02
MIN_EVIDENCE = 12
RIDGE = 1e-8
# A validation value is an outlier if it lies further than this beyond the training rows' range,
# as a share of that range.
REACH = 0.5

# A category's place is this much its effect on the target.
# The rest is the normal score, which keeps apart the categories that have the same effect.
EFFECT_SHARE = 0.8


def fit_scaler(
    x: np.ndarray,
    y: np.ndarray | None,
    is_training: np.ndarray,
    is_validation: np.ndarray,
    task: Task,
    is_image: bool,
) -> Scaler:
    """The scale that suits the task. ``y`` is on the task's scale."""
    training = x[is_training]
    if is_image:
        return shared_range(training)
    if y is None:
        return unit_range(training)
    scores = normal_scores(training)
    if isinstance(task, Classification):
        return scores
    return with_natural_scales(scores, training, y[is_training], x[is_validation])


def _measured(x: np.ndarray) -> list[np.ndarray]:
    columns = [np.sort(column[~np.isnan(column)]).astype(np.float64) for column in x.T]
    return [column if len(column) else np.zeros(1) for column in columns]


def normal_scores(x: np.ndarray) -> Scaler:
    """Ranks, mapped to a standard normal: outliers and heavy tails lose their pull."""
    raw, scaled = [], []
    for column in _measured(x):
        knots = np.quantile(column, np.linspace(0, 1, KNOTS), method="nearest")
        mid_rank = (column.searchsorted(knots, "left") + column.searchsorted(knots, "right")) / 2
        raw.append(knots)
        scaled.append(ndtri(np.clip(mid_rank / len(column), TAIL, 1 - TAIL)))
    return Scaler(np.stack(raw), np.stack(scaled))


def standardised(raw: np.ndarray, scaled: np.ndarray, x: np.ndarray) -> Scaler:
    """The map through these knots, moved and stretched so that it standardises ``x``."""
    # A column far from zero would lose digits in single precision.
    scaled = scaled - scaled[:, :1]
    values = np.ma.masked_invalid(Scaler(raw, scaled)(x), copy=False).astype(np.float64)
    centre = values.mean(0).filled(0)[:, None]
    # Lower values are kept for telling gaps.
    spread = np.maximum(values.std(0).filled(0)[:, None], centre / -LOWEST_SCORE)
    return Scaler(raw, (scaled - centre) / np.where(spread > 0, spread, 1))


def unit_range(x: np.ndarray) -> Scaler:
    """Linear from each column's range to [0, 1], in which reconstruction errors are reported."""
    raw = np.stack([column[[0, -1]] for column in _measured(x)])
    return Scaler(raw, (raw > raw[:, :1]).astype(float))


def shared_range(x: np.ndarray) -> Scaler:
    """Like `unit_range`, with one range for all columns, as the pixels of an image need."""
    extremes = np.array([np.fmin.reduce(x, axis=None), np.fmax.reduce(x, axis=None)])
    one_column = unit_range(extremes[:, None])
    return Scaler(*(knots.repeat(x.shape[1], axis=0) for knots in one_column))


def with_natural_scales(scores: Scaler, x: np.ndarray, y: np.ndarray, others: np.ndarray) -> Scaler:
    """Give a column a linear or a logarithmic scale where that predicts ``y`` clearly better.

    ``scores`` are the normal scores of the training rows ``x``, and ``y`` is standardised. Such a
    natural scale also spans the ``others``, which are the validation rows, short of outliers.
    """
    rows, columns = x.shape
    if columns > MAX_COLUMNS or rows < ROWS_PER_COLUMN * columns:
        return scores
    linear = _widened(scores.raw, others, np.asarray)
    is_positive = scores.raw[:, 0] > 0
    positive_others = np.where(others > 0, others, np.nan)[:, is_positive]
    raw, logarithms = linear.copy(), linear.copy()
    raw[is_positive] = _widened(scores.raw[is_positive], positive_others, np.log)
    logarithms[is_positive] = np.log(raw[is_positive])
    scalers = (scores, standardised(linear, linear, x), standardised(raw, logarithms, x))

    sample = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
    by_scale = np.stack([scaler(x[sample]) for scaler in scalers], axis=1)
    chosen = _best_scales(by_scale, y[sample].reshape(len(sample), -1))
    knots = np.array(scalers)[chosen, :, np.arange(columns)]  # (columns, raw or scaled, knots)
    return Scaler(knots[:, 0], knots[:, 1])


def _widened(
    knots: np.ndarray, others: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The (columns, knots), with their ends moved out to the ``others`` near them on a scale."""
    low, high = scale(knots[:, 0]), scale(knots[:, -1])
    reach = REACH * (high - low)
    is_near = (scale(others) >= low - reach) & (scale(others) <= high + reach)
    values = np.vstack([knots.T, np.where(is_near, others, np.nan)])
    widened = knots.copy()
    widened[:, 0] = np.fmin.reduce(values)
    widened[:, -1] = np.fmax.reduce(values)
    return widened


def _best_scales(by_scale: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(columns,) the number of each one's scale, from (rows, scales, columns) values.

    The search changes one column at a time. It starts from each scale for all, because among many
    bent columns, straightening one gains little.
    """
    rows, scales, columns = by_scale.shape
    design = np.nan_to_num(by_scale.reshape(rows, -1)).astype(np.float64)
    design -= design.mean(0)
    y = y - y.mean(0, dtype=np.float64)
    gram = design.T @ design / rows + RIDGE * np.eye(scales * columns)
    cross = design.T @ y / rows
    variance = np.square(y).sum() / rows
    penalty = max(MIN_GAIN, MIN_EVIDENCE / rows)

    def cost(choice: np.ndarray) -> float:
        used = choice * columns + np.arange(columns)
        slopes = np.linalg.solve(gram[np.ix_(used, used)], cross[used])
        error = max(variance - (slopes * cross[used]).sum(), RIDGE)
        return float(np.log(error) + penalty * np.count_nonzero(choice))

    def improved(choice: np.ndarray) -> np.ndarray:
        for column in np.eye(columns, dtype=bool):
            choice = min((np.where(column, scale, choice) for scale in range(scales)), key=cost)
        return choice

    return min((improved(np.full(columns, scale)) for scale in range(scales)), key=cost)


def with_categories_spaced(
    scaler: Scaler, encodings: Sequence[Encoding], x: np.ndarray, target: np.ndarray
) -> Scaler:
    """Categories lie as far apart as their effects do, which is what a linear model assumes.

    ``x`` and the (rows, k) ``target`` are the training rows'.
    """
    raw, scaled = scaler.raw.copy(), scaler.scaled.copy()
    for place, encoding in enumerate(encodings):
        categories, codes = encoding.n_categories, x[:, place]
        if not 2 < categories <= KNOTS or encoding.is_ordered:
            continue
        if has_high_cardinality(codes, categories):
            continue
        knots = np.arange(KNOTS).clip(max=categories - 1)
        effects = standardised(
            knots[None], category_effects(codes, target)[None, knots], x[:, [place]]
        )
        scores = np.interp(knots, scaler.raw[place], scaler.scaled[place])
        raw[place] = knots
        scaled[place] = EFFECT_SHARE * effects.scaled[0] + (1 - EFFECT_SHARE) * scores
    return Scaler(raw, scaled)
