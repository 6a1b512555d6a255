"""Clips that were stored before the present speech rule are held to it too."""

from flockear_services.console import screening
from flockear_services.console.export import training_files
from flockear_services.console.reviews import labelled_clips, set_verdict
from flockear_services.console.sounds import read_clip
from tests.console.site import stored
from tests.outbreaks.barn import START


def test_an_old_clip_like_speech_is_never_played_or_exported_again(console, visitor, monkeypatch):
    folder = console.folder
    spoken, reviewed, harmless = (stored(folder, START + second) for second in range(3))
    set_verdict(folder, reviewed, "noise")
    speech = [read_clip(folder, sound).pcm.audio()[:, 0].tobytes() for sound in (spoken, reviewed)]
    monkeypatch.setattr(screening, "is_speech_like", lambda audio: audio.tobytes() in speech)
    monkeypatch.setattr(screening, "BATCH", 2)
    assert [screening.screen_some(folder) for _ in range(3)] == [True, True, False]
    assert [visitor.get(f"/sounds/{sound}.wav").status_code for sound in (spoken, reviewed, harmless)] == [
        404,
        404,
        200,
    ]
    assert not folder.clip_path(spoken).exists()
    assert [name for name, _ in training_files(folder)] == ["files.csv"]
    assert [review.id for review in labelled_clips(folder)] == [reviewed]
