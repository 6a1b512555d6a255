from collections import Counter

import pytest

from flockear.errors import InputError
from flockear.training.corpus import read_corpus
from flockear.training.events import read_events
from flockear.training.labels import Mark
from tests.recognition.audio import add, hiss, sound_of
from tests.training.corpora import write

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation\n"


def events_of(source):
    (recording,) = read_corpus([source])
    return [event for stretch in read_events(recording) for event in stretch.events]


def test_each_class_is_split_60_20_20_and_alike_wherever_the_folder_is(tmp_path):
    for root in ("here", "there"):
        for folder in ("Coughs", "healthy", "noise"):
            for number in range(10):
                write(tmp_path / root / folder / f"{number}.wav")
    here, there = (read_corpus([tmp_path / root]) for root in ("here", "there"))
    assert [one.split for one in here] == [one.split for one in there]
    for label in ("cough", "normal", "noise"):
        assert Counter(one.split for one in here if one.label == label) == {"train": 6, "val": 2, "test": 2}


def test_recordings_that_are_named_one_by_one_are_split_together(tmp_path):
    paths = [write(tmp_path / f"cough/{number}.wav") for number in range(3)]
    assert sorted(one.split for one in read_corpus(paths)) == ["test", "train", "val"]


@pytest.mark.parametrize("listed", [False, True])
def test_the_clips_of_one_recording_stay_in_one_split(tmp_path, listed):
    rows = [(label, f"night-{night}", clip) for label in ("cough", "noise") for night in range(5) for clip in range(3)]
    for label, night, clip in rows:
        write(tmp_path / label / night / f"{clip}.wav")
    if listed:
        lines = [f"{label}\\{night}\\{clip}.wav;{label};{night}" for label, night, clip in rows]
        (tmp_path / "files.csv").write_text("\n".join(["File;Label;Recording", *lines]))
    pairs = {(one.path.parent.name, one.split) for one in read_corpus([tmp_path])}
    assert sorted(split for _, split in pairs) == ["test", "train", "train", "train", "val"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("night.txt", "1,5\t2\tCough\r\n\\\t500\t2000\r\n\r\n3\t3\tnormal\r\n"),
        (
            "night.Table.1.selections.txt",
            RAVEN
            + "1\tWaveform 1\t1\t1.5\t2\t0\tcough\n1\tSpectrogram 1\t1\t1.5\t2\t0\tcough\n2\t\t1\t3\t3\t0\tnormal\n",
        ),
    ],
)
def test_audacity_and_raven_labels_are_read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (recording,) = read_corpus([write(tmp_path / "night.wav")])
    assert recording.marks == (Mark(1.5, 2, "cough"), Mark(3, 3, "normal"))


def test_marks_label_their_sounds_across_chunks_and_the_rest_is_noise(tmp_path):
    audio = hiss(12)
    for at_s in (1, 5.05, 5.6, 9):
        add(audio, at_s, sound_of("cough"))
    write(tmp_path / "night.wav", audio)
    (tmp_path / "night.txt").write_text("1\t1.2\tnormal\n4.9\t5.9\tcough\n11\t11.2\tcough\n")
    assert [(event.label, event.detected) for event in events_of(tmp_path)] == [
        ("normal", True),
        ("cough", True),
        ("cough", True),
        ("noise", True),
        ("cough", False),
    ]


def test_a_clip_is_one_sound_however_closely_it_is_cut(tmp_path):
    (event,) = events_of(write(tmp_path / "cough/1.wav", sound_of("cough") / 20))
    assert event.sound.end - event.sound.start == len(sound_of("cough"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.md", "", "a.wav has no label"),
        ("a.txt", "0\t1\tcouhg", "line 1: label is 'couhg'"),
        ("a.txt", "2\t1\tcough", "line 1: the label runs from 2.0 s to 1.0 s"),
        ("a.txt", "60\t61\tcough", "has a label at 60.0 s"),
        ("a.txt", RAVEN + "1\tW\t1\t1\t2\t0\t\n", "line 2: the selection has no class"),
        ("files.csv", "file,label\nb.wav,cough", "line 2: there is no file"),
        ("files.csv", "file,label,split\na.wav,cough,later", "line 2: split is 'later'"),
        ("files.csv", "file,label\na.wav,cough\na.wav,noise", "given twice"),
        ("files.csv", "file,label,split\na.wav,cough,train\na.wav,cough,test", "in two splits"),
    ],
)
def test_a_wrong_label_is_named(tmp_path, name, text, message):
    write(tmp_path / "a.wav")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        events_of(tmp_path)
