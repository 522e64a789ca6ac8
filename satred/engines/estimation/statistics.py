"""From independent, unbiased samples to an estimate with a 95% confidence interval."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

import numpy as np

from satred.engines.estimation.sampling import Floats

SIGNIFICANT_DIGITS = 4
# With fewer samples, the variance is too uncertain for an interval.
MIN_SAMPLE_COUNT = 8
# Above this relative standard error, a few samples hold much of the weight. Larger ones were then
# probably missed, and the sample variance says little.
_MAX_RELATIVE_ERROR = 0.25


class Approximation(NamedTuple):
    estimate: int
    # None if the samples are too few, or too heavy-tailed.
    interval: tuple[int, int] | None


def compute_log_mean(log_values: Floats, sample_weights: Floats) -> Floats:
    """The logarithm of the weighted mean along axis 0. `sample_weights` sum to 1."""
    return np.asarray(np.logaddexp.reduce(log_values.T + np.log(sample_weights), axis=-1))


def compute_approximation(log_values: Floats, sample_weights: Floats) -> Approximation:
    """The weighted mean of exp(`log_values`). Its interval is symmetric on a logarithmic scale."""
    log_mean = float(compute_log_mean(log_values, sample_weights))
    estimate = round_exponential(log_mean)
    if len(log_values) < MIN_SAMPLE_COUNT or log_mean == -math.inf:
        return Approximation(estimate, None)
    squared_weight_sum = float((sample_weights**2).sum())
    deviations = sample_weights * np.expm1(log_values - log_mean)
    relative_error = math.sqrt((deviations**2).sum() / (1 - squared_weight_sum))
    if relative_error > _MAX_RELATIVE_ERROR:
        return Approximation(estimate, None)
    margin = _approximate_t_quantile(1 / squared_weight_sum - 1) * relative_error
    low = round_exponential(log_mean - margin, ROUND_FLOOR)
    return Approximation(estimate, (low, round_exponential(log_mean + margin, ROUND_CEILING)))


def _approximate_t_quantile(degrees_of_freedom: float) -> float:
    """The 97.5% quantile of Student's t distribution, from the first terms of its expansion."""
    return 1.96 + 2.372 / degrees_of_freedom + 2.822 / degrees_of_freedom**2


def round_exponential(logarithm: float, rounding: str = ROUND_HALF_EVEN) -> int:
    """exp(`logarithm`) as an integer of at most SIGNIFICANT_DIGITS digits before its trailing zeros."""
    # Twelve digits discard the floating-point error, which would round an exact bound outwards.
    value = Context(12).exp(Decimal(logarithm))
    return int(Context(SIGNIFICANT_DIGITS, rounding).plus(value).to_integral_value(rounding))
