import pytest

from deploy.local.chaos.run import run


@pytest.mark.timeout(900)
def test_one_fault_of_every_kind_loses_only_what_shows_as_not_heard(tmp_path):
    outcome = run(tmp_path, rounds=1, every_s=1)
    assert len(outcome.faults) == 15
    assert not any(outcome.problems().values()), outcome
    assert all(tally.heard_s > tally.unheard_s for tally in outcome.tallies.values()), outcome
