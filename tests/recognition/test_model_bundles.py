import msgspec
import pytest

from flockear.errors import InputError
from flockear.recognition.classify import classify
from flockear.recognition.model import SHIPPED, load_model
from tests.recognition.audio import CLIP_MODEL, add, chunks_of, hiss, sound_of


def test_another_head_is_saved_with_another_name_and_changes_the_labels(tmp_path):
    model = load_model()
    model.with_head(msgspec.structs.replace(model.head, bias=[-99.0, 99.0, 0.0])).save(tmp_path / "farm.model")
    other = load_model(tmp_path / "farm.model")
    (chunk,) = chunks_of(add(hiss(3), 1, sound_of("cough")))
    assert [classify(chunk, one)[0].sounds[0].label for one in (model, other)] == ["cough", "normal"]
    assert other.name != model.name
    assert other.network_id == model.network_id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3, "head": None}, "version 3 and this release reads"),
        ({"classes": ["noise", "normal", "cough"]}, "classes are noise, normal, cough"),
        ({"settings": {"rate": 44100}}, "features that this release does not make"),
        ({"network": b"junk"}, "network does not run"),
        ({"head": {"weights": [[1], [1], [1]], "bias": [0, 0, 0]}}, "embedding that its head takes"),
        ({"head": {"weights": [[1], [1]], "bias": [0, 0]}}, "each of 3 classes"),
        ({"head": {"weights": [[1], [1], [1]], "bias": [0, 0, float("nan")]}}, "not finite"),
    ],
)
@pytest.mark.parametrize("bundle", [SHIPPED, CLIP_MODEL], ids=["frames", "clips"])
def test_a_bundle_that_does_not_fit_is_refused(tmp_path, bundle, change, message):
    path = tmp_path / "odd.model"
    path.write_bytes(msgspec.msgpack.encode(msgspec.msgpack.decode(bundle.read_bytes()) | change))
    with pytest.raises(InputError, match=f"odd.model.*{message}"):
        load_model(path)


@pytest.mark.parametrize("content", [None, b"", b"RIFF", SHIPPED.read_bytes()[:5000]], ids=lambda data: str(data)[:8])
def test_a_file_that_is_no_bundle_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "odd.model").write_bytes(content)
    with pytest.raises(InputError, match=r"odd\.model: (cannot read|not a model bundle)"):
        load_model(tmp_path / "odd.model")
