import numpy as np
import pytest
from scipy.stats import chi2

from flockear_services.console.flock.rates import Rate, change, pooled


@pytest.mark.parametrize("bouts", [0, 1, 5, 100, 10_000])
def test_the_interval_is_the_exact_poisson_one(bouts):
    exact = (chi2.ppf(0.025, 2 * bouts) / 2 if bouts else 0, chi2.ppf(0.975, 2 * bouts + 2) / 2)
    assert Rate(bouts, 1).interval == pytest.approx(exact, rel=0.01, abs=0.02)


@pytest.mark.parametrize(("bouts_a_day", "swing"), [(5, 0), (5000, 0), (5000, 0.15)])
def test_a_steady_flock_is_seldom_said_to_have_changed_and_a_doubled_one_is(bouts_a_day, swing):
    rng = np.random.default_rng(0)

    def week(times=1):
        counts = rng.poisson(times * bouts_a_day * rng.lognormal(-(swing**2) / 2, swing, 7))
        return pooled(Rate(count, 1) for count in counts.tolist())

    assert np.mean([change(week(), week()) != "no clear change" for _ in range(1000)]) < 0.07
    assert np.mean([change(week(2), week()).startswith("up") for _ in range(200)]) > 0.7
    assert np.mean([low <= bouts_a_day <= high for low, high in (week().interval for _ in range(1000))]) > 0.93


def test_what_was_not_heard_has_no_value():
    assert pooled([Rate(), Rate()]).value is None
    assert change(Rate(), Rate(5, 1)) == "not known"
