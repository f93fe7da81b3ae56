"""The upper tails of the gamma and F distributions. SciPy has them, but takes 0.3 s to import."""

import math

# From this shape, Wilson and Hilferty's cube root is normal to three digits, far into the tail.
_NORMAL_FROM = 20_000
_PRECISION = 1e-14


def log_tail(statistic: float, mean: float, variance: float) -> float:
    """The logarithm of the chance of at least `statistic`, for a gamma with these moments."""
    if statistic <= 0 or mean <= 0 or variance <= 0:
        return 0.0
    shape, x = mean * mean / variance, statistic * mean / variance
    if shape > _NORMAL_FROM:
        z = 3 * math.sqrt(shape) * ((x / shape) ** (1 / 3) - 1 + 1 / (9 * shape))
        if z < 30:
            return math.log(math.erfc(z / math.sqrt(2)) / 2)
    front = shape * math.log(x) - x - math.lgamma(shape)
    if x < shape + 1:
        return math.log1p(-min(math.exp(front) * _lower_series(shape, x), 1 - _PRECISION))
    return front - math.log(_upper_fraction(shape, x))


def log_f_tail(ratio: float, above: float, below: float) -> float:
    """The same for an F distribution with these degrees of freedom."""
    if ratio <= 0 or above <= 0:
        return 0.0
    if below > _NORMAL_FROM * max(above, ratio * above):
        return log_tail(ratio, 1, 2 / above)
    a, b, odds = below / 2, above / 2, ratio * above / below
    front = b * math.log(odds) - (a + b) * math.log1p(odds)
    front += math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    if (x := 1 / (1 + odds)) < (a + 1) / (a + b + 2):
        return front - math.log(a * _beta_fraction(a, b, x))
    lower = math.exp(front) / (b * _beta_fraction(b, a, odds * x))
    return math.log1p(-min(lower, 1 - _PRECISION))


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction under the incomplete beta function, worked out as Legendre's is."""
    value = above = 1.0
    below, change, k = math.inf, 0.0, 0
    while k % 2 or abs(change - 1) > _PRECISION:
        k += 1
        m = k // 2
        numerator = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        numerator *= x / ((a + k - 1) * (a + k))
        above, below = 1 + numerator / above, 1 + numerator / below
        value *= (change := above / below)
    return value


def _lower_series(shape: float, x: float) -> float:
    term = total = 1 / shape
    while term > _PRECISION * total:
        shape += 1
        term *= x / shape
        total += term
    return total


def _upper_fraction(shape: float, x: float) -> float:
    """Legendre's continued fraction, from the front, as ratios of its successive terms."""
    value = above = x + 1 - shape
    below, change, k = math.inf, 0.0, 0
    while abs(change - 1) > _PRECISION:
        k += 1
        numerator, denominator = k * (shape - k), x + 2 * k + 1 - shape
        above, below = denominator + numerator / above, denominator + numerator / below
        value *= (change := above / below)
    return value
