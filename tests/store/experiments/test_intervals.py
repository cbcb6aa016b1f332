"""The statistics, against SciPy and statsmodels, and in seeded simulations."""

import numpy as np
import pytest

from finagent_memory.store.experiments.intervals import estimate, t_critical

TRIALS = 1_000


def overlapping(chance, steps, span=5):
    """At each step, the sum of the next `span` days' noise, scaled to a standard deviation of 1."""
    return np.convolve(chance.normal(size=steps + span - 1), np.ones(span), "valid") / np.sqrt(span)


def interval(values, span=5, times=None):
    times = np.arange(len(values)) if times is None else times
    return estimate(values, times, times + span).interval()


def share_covering_zero(simulate, **options):
    chance = np.random.default_rng(0)
    intervals = (interval(simulate(chance), **options) for _ in range(TRIALS))
    return sum(low <= 0 <= high for low, high in intervals) / TRIALS


@pytest.mark.parametrize("steps", [20, 60, 250])
def test_with_overlapping_outcomes_and_no_effect_the_interval_covers_zero_95_times_in_100(steps):
    assert 0.92 <= share_covering_zero(lambda chance: overlapping(chance, steps)) <= 0.98


def test_the_plain_t_interval_would_not():
    from scipy import stats

    chance = np.random.default_rng(0)
    trials = np.array([overlapping(chance, 60) for _ in range(TRIALS)])

    assert (stats.ttest_1samp(trials, 0, axis=1).pvalue > 0.05).mean() < 0.7


def test_coverage_holds_when_the_runs_take_random_sides_of_one_market():
    def difference(chance):
        return (chance.choice([-1, 1], 60) - chance.choice([-1, 1], 60)) * overlapping(chance, 60)

    assert 0.92 <= share_covering_zero(difference) <= 0.98


def test_coverage_holds_when_the_outcomes_were_posted_without_their_later_times():
    assert 0.92 <= share_covering_zero(lambda chance: overlapping(chance, 60), span=0) <= 0.98


def test_decisions_of_one_step_are_one_piece_of_evidence():
    def ten_instruments(chance):
        return np.repeat(overlapping(chance, 60), 10) + 0.3 * chance.normal(size=600)

    assert 0.92 <= share_covering_zero(ten_instruments, times=np.repeat(np.arange(60), 10)) <= 0.98


def test_an_effect_of_half_the_markets_noise_is_found_from_60_steps_only_by_pairing():
    chance = np.random.default_rng(0)
    paired = unpaired = 0
    for _ in range(TRIALS):
        market = overlapping(chance, 60)
        plain, better = (market + effect + 0.2 * overlapping(chance, 60) for effect in (0, 0.5))
        paired += interval(better - plain)[0] > 0
        unpaired += interval(better - overlapping(chance, 60))[0] > 0

    assert paired / TRIALS > 0.99
    assert unpaired / TRIALS < 0.3


@pytest.mark.parametrize("confidence", [0.95, 0.975, 1 - 0.05 / 199])
def test_critical_values_are_scipys(confidence):
    from scipy import stats

    for freedom in (1, 2, 3, 6, 15, 100, 861):
        expected = stats.t.ppf((1 + confidence) / 2, freedom)
        assert t_critical(confidence, freedom) == pytest.approx(expected, rel=1e-9)


def test_the_interval_is_a_t_interval_on_scipys_cosine_transform():
    from scipy import fft, stats

    values = np.random.default_rng(0).normal(size=250)
    cosines = fft.dct(values, norm="ortho")[1:16]
    expected = stats.t.interval(0.95, 15, values.mean(), np.sqrt((cosines**2).mean() / 250))

    assert interval(values, span=1) == pytest.approx(expected)


@pytest.mark.slow
def test_on_a_long_series_the_variance_agrees_with_statsmodels_newey_west():
    from statsmodels.regression.linear_model import OLS

    values, times = overlapping(np.random.default_rng(0), 100_000), np.arange(100_000)
    fitted = OLS(values, np.ones(len(values))).fit(cov_type="HAC", cov_kwds={"maxlags": 150})

    assert np.sqrt(estimate(values, times, times + 5).variance) == pytest.approx(fitted.bse[0], rel=0.05)


@pytest.mark.parametrize(("span", "enough"), [(1, 8), (5, 20)])
def test_too_few_steps_give_no_interval(span, enough):
    values = np.random.default_rng(0).normal(size=enough)

    assert interval(values[:-1], span) == (None, None)
    assert None not in interval(values, span)
