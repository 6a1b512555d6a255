import json
import subprocess
from collections import Counter

from deploy.local.chaos import make_scene, run
from deploy.local.processes import FLOCKEAR


def test_one_fault_of_every_kind_changes_no_count(tmp_path):
    farm_path = make_scene(tmp_path, seconds=30)
    outcome = run(farm_path, tmp_path, faults=9, every_s=2)

    command = [FLOCKEAR, "analyze", farm_path.parent, "--farm", farm_path, "--json"]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    expected = Counter(cage for line in lines if (cage := json.loads(line).get("cage")))
    assert len(outcome.faults) == 9
    assert expected.total() > 20
    assert {name: count for name, count in outcome.counts.items() if "/" in name} == expected
    assert outcome.counts_after_replay == outcome.counts
    assert outcome.good_messages_set_aside == 0
