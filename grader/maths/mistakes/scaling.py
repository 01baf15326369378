"""Mistakes in standardising a feature and in converting back."""

from fractions import Fraction

from grader.maths.method import Change
from grader.maths.mistakes.entry import Mistake, times

SAMPLE_STD = Mistake(
    "sample-std",
    "Sample spread in place of the population's",
    "A variance or covariance is divided by n - 1, as statistics.stdev, numpy.cov and pandas do by default.",
    "Look up what each function that you call divides by, and what the exercise asks for.",
    times((("variance",), ("covariance",)), lambda n: Fraction(n, n - 1)),
)
DIVIDED_BY_VARIANCE = Mistake(
    "divided-by-variance",
    "Scaled by the variance",
    "The variance is used where the standard deviation is needed.",
    "If x is in metres, what unit is the number that you divide by? The result should have no unit.",
    (
        Change("spread", lambda m, right, xs, centre: m.variance(xs, centre)),
        Change("scaled", lambda m, right, x, centre, spread: right(x, centre, spread**2)),
        Change("unscale", lambda m, right, w, b, centre, spread: right(w, b, centre, spread**2)),
    ),
)
INTERCEPT_NOT_UNSCALED = Mistake(
    "intercept-not-unscaled",
    "The intercept is not converted",
    "The slope is in the original units, but the intercept still belongs to the standardised feature.",
    "Write the line in terms of z, put in what z stands for, and multiply out. Which terms have no x in them?",
    (Change("unscale", lambda m, right, w, b, centre, spread: right(w, b, 0, spread)),),
)
