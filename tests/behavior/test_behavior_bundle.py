import msgspec
import numpy as np
import pytest

from flockear.behavior.features import MOVEMENT
from flockear.behavior.model import SHIPPED, BehaviorModel, Cluster, Name, load_behavior_model
from flockear.errors import InputError
from flockear.recognition.model import SHIPPED as COUGH_MODEL

SIZE = load_behavior_model().encoder.size


def test_the_shipped_bundle_names_the_papers_behaviours_and_survives_saving(tmp_path):
    model = load_behavior_model(None)
    assert {name.name for name in model.names if name.threshold} == {"greeting", "foraging", "tidbitting"}
    assert [cluster.name for cluster in model.clusters] == [f"cluster-{number}" for number in range(1, 9)]
    model.save(tmp_path / "copy.behavior")
    assert (tmp_path / "copy.behavior").read_bytes() == SHIPPED.read_bytes()


@pytest.mark.parametrize(
    ("place", "name"), [(0, "tight"), (3, "loose"), (-3, "unknown"), (19, "loose"), (np.nan, "unknown")]
)
def test_a_call_takes_the_nearest_cluster_that_reaches_it(place, name):
    clusters = [
        Cluster(name="tight", centroid=[0.0] * SIZE, reach=1, calls=9),
        Cluster(name="loose", centroid=[10.0] + [0.0] * (SIZE - 1), reach=5, calls=9),
    ]
    model = BehaviorModel(load_behavior_model().encoder, [2.0] * SIZE, clusters)
    assert model.name_of(np.array([place] + [0] * (SIZE + MOVEMENT - 1), np.float32)) == name


@pytest.mark.parametrize(
    ("place", "name"), [(2, "sure"), (0.5, "cluster-1"), (-2, "cluster-1"), (20, "unknown"), (50, "unknown")]
)
def test_a_name_is_given_only_where_it_is_sure_and_a_cluster_reaches(place, name):
    along = np.eye(SIZE + MOVEMENT, dtype=np.float32)[0]
    clusters = [
        Cluster(name="cluster-1", centroid=[0.0] * SIZE, reach=5, calls=9),
        Cluster(name="unknown", centroid=(20 * along[:SIZE]).tolist(), reach=5, calls=9),
    ]
    names = [
        Name(name="sure", weights=along.tolist(), bias=0, threshold=0.8, right=0.9),
        Name(name="unproved", weights=(0 * along).tolist(), bias=0, threshold=None, right=None),
    ]
    model = BehaviorModel(load_behavior_model().encoder, [1.0] * SIZE, clusters, names)
    assert model.name_of(place * along) == name
    assert model.name_of(place * along, least_probability=0.95) != "sure"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3 .* upgrade"),
        ({"settings": {"hop": 1}}, "features that this release does not make"),
        ({"encoder": b"junk"}, "encoder does not run"),
        ({"scale": [1.0]}, f"{SIZE} finite numbers"),
        ({"scale": [0.0] * SIZE}, "not a behaviour bundle"),
        ({"clusters": []}, "not a behaviour bundle"),
    ],
)
def test_a_bundle_that_does_not_fit_is_refused(tmp_path, change, message):
    path = tmp_path / "changed.behavior"
    path.write_bytes(msgspec.msgpack.encode(msgspec.msgpack.decode(SHIPPED.read_bytes()) | change))
    with pytest.raises(InputError, match=f"changed.behavior: .*{message}"):
        load_behavior_model(path)


def test_a_missing_file_and_a_cough_model_are_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_behavior_model(tmp_path / "absent.behavior")
    with pytest.raises(InputError, match="`flockear behavior fit` wrote"):
        load_behavior_model(COUGH_MODEL)
