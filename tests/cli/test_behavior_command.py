import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from flockear.audio import RATE
from flockear.behavior.model import load_behavior_model
from flockear.recognition.model import load_model
from flockear.simulation.sounds import synthesise
from flockear.simulation.speech import talk
from flockear.training.behavior import collect, naming
from flockear.training.behavior.page import write_clusters_page
from flockear_services.cli.main import main
from tests.behavior.aisle import FAR, NEAR, record
from tests.report.browser import PHONE, browser, open_page, scrolls_sideways  # noqa: F401

KINDS = {"cluck": 12, "whine": 10, "peep": 8}


def run(*arguments, code=0):
    result = CliRunner().invoke(main, ["behavior", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    for kind, count in KINDS.items():
        (folder / kind).mkdir()
        for index in range(count):
            audio = np.pad(synthesise("normal", rng, kind), 2000)
            soundfile.write(folder / kind / f"<b>{index}.wav", 0.05 * audio + rng.normal(0, 0.001, len(audio)), RATE)
    return folder


@pytest.fixture
def bundle(clips, tmp_path):
    run("fit", clips, "--clusters", 3, "--out", tmp_path / "my hens.behavior")
    return tmp_path / "my hens.behavior"


@pytest.fixture(scope="module")
def long_recording(tmp_path_factory):
    rng, path = np.random.default_rng(1), tmp_path_factory.mktemp("long") / "aisle.wav"
    events = [
        (1 + 1.7 * i, synthesise("normal", rng, ("cluck", "whine")[i % 2]), (NEAR, FAR)[i // 12]) for i in range(24)
    ]
    soundfile.write(path, record(events, seconds=43), RATE)
    return path


def test_fit_finds_the_kinds_and_a_person_names_them(clips, bundle):
    assert [cluster.calls for cluster in load_behavior_model(bundle).clusters] == list(KINDS.values())
    before = json.loads(run("evaluate", clips, "--behavior-model", bundle, "--json"))
    assert (before["accuracy"], before["nmi"], before["named_accuracy"]) == (1, pytest.approx(1), 0)
    run("name", bundle, "1=Cluck ", "cluster-2=whine", "3=peep")
    assert "Given a name: 100.0% of the calls, and 100.0% of those rightly" in run(
        "evaluate", clips, "--behavior-model", bundle
    )


def test_the_number_that_fit_picks_keeps_the_kinds_apart(clips, tmp_path):
    run("fit", clips, "--out", tmp_path / "a.behavior")
    confusion = json.loads(run("evaluate", clips, "--behavior-model", tmp_path / "a.behavior", "--json"))["confusion"]
    assert len(confusion["cluck"]) <= len(KINDS) + 1
    assert all(sum(row[cluster] > 0 for row in confusion.values()) == 1 for cluster in confusion["cluck"])


def test_labels_teach_names_and_do_not_shape_the_clusters(clips, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(naming, "AISLES", naming.AISLES[3:4])
    table, out = tmp_path / "labels.csv", tmp_path / "named.behavior"
    rows = [f"{path};{'High' if path.parent.name == 'peep' else 'low'}" for path in sorted(clips.rglob("*.wav"))]
    table.write_text("\r\n".join(["File;Behaviour", *rows]), "utf-8-sig")
    assert re.search(r"high +right for 100%", run("fit", table, "--labelled", "--clusters", 3, "--out", out))
    assert load_behavior_model(out).clusters == load_behavior_model(bundle).clusters
    assert "100.0% of the calls, and 100.0% of those" in run("evaluate", table, "--behavior-model", out)
    run("name", out, "high=peep", "low=unknown")
    confusion = json.loads(run("evaluate", clips, "--behavior-model", out, "--json"))["confusion"]
    assert (confusion["peep"]["peep"], confusion["cluck"]["cluster-1"]) == (KINDS["peep"], KINDS["cluck"])


def test_fit_finds_the_calls_in_a_long_recording_without_the_train_extra(long_recording, tmp_path):
    code = "import sys; from flockear_services.cli.main import main; main(standalone_mode=False); "
    code += "assert not {'torch', 'onnx'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, "behavior", "fit", long_recording], cwd=tmp_path, check=True)
    sizes = [cluster.calls for cluster in load_behavior_model(tmp_path / "calls.behavior").clusters]
    assert sizes == pytest.approx([12, 12], abs=2)


def test_a_long_recording_is_sampled_from_end_to_end(long_recording, monkeypatch):
    monkeypatch.setattr(collect, "MAX_CALLS", 8)
    calls, found = collect.read_calls([long_recording], load_model())
    assert len(calls) == 8 < found
    assert max(call.start_s for call in calls) > 25


@pytest.mark.parametrize("method", ["traits", "mfcc"])
def test_refit_reports_every_seed(clips, method):
    runs = [json.loads(line) for line in run("evaluate", clips, "--refit", method, "--seeds", 3, "--json").splitlines()]
    assert [(one["calls"], one["accuracy"]) for one in runs] == [(30, 1)] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit {clips} --out {bundle}", "would lose its names"),
        ("fit {clips} --out {clips}/calls.wav", "ends in .behavior"),
        (
            "fit {clips} --out {bundle} --replace --clusters 9",
            "9 clusters need 36 different calls, and the audio has 30",
        ),
        ("fit {clips}/absent --out {bundle} --replace", "No such file"),
        ("name {bundle} greeting", "is not CLUSTER=NAME"),
        ("name {bundle} 1=a 4=b", "no cluster '4'"),
        ("name {bundle} 1=a 1=b", "two names"),
        ("name {bundle} 1==cmd()", "cannot name a behaviour"),
        ("name {bundle} 1=all", "calling rate"),
        ("evaluate {clips}/cluck", "calls of 1 behaviour"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(clips, bundle, arguments, message):
    before = bundle.read_bytes()
    (line,) = run(*(word.format(clips=clips, bundle=bundle) for word in arguments.split()), code=1).splitlines()
    assert message in line
    assert bundle.read_bytes() == before


def test_silence_and_copies_of_one_clip_are_too_few_calls(clips, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(RATE), RATE)
    assert "the audio has 0" in run("fit", tmp_path, "--out", tmp_path / "a.behavior", code=1)
    for index in range(10):
        shutil.copy(clips / "cluck" / "<b>0.wav", tmp_path / f"{index}.wav")
    assert "the audio has 1" in run("fit", tmp_path, "--out", tmp_path / "a.behavior", code=1)


def test_the_page_sets_apart_the_calls_that_no_cluster_reaches(clips, tmp_path):
    model, (calls, found) = load_behavior_model(), collect.read_calls(sorted(clips.glob("peep/*")), load_model())
    embeddings = np.array([model.encoder.embed(call.audio) for call in calls])
    write_clusters_page(tmp_path / "page.html", tmp_path / "a.behavior", model, calls, embeddings, found=found)
    assert re.search(r"Far from every cluster .*8 calls, 100%", (tmp_path / "page.html").read_text())


def test_the_page_plays_no_call_over_which_someone_talks(clips, tmp_path):
    model, (calls, found) = load_behavior_model(), collect.read_calls(sorted(clips.glob("whine/*")), load_model())
    embeddings, rng = np.array([model.encoder.embed(call.audio) for call in calls]), np.random.default_rng(0)
    talked_over = [call._replace(audio=call.audio + 0.1 * talk(rng, len(call.audio) / RATE)) for call in calls[2:]]
    page = tmp_path / "page.html"
    write_clusters_page(page, tmp_path / "a.behavior", model, calls[:2] + talked_over, embeddings, found=found)
    assert page.read_text().count("<audio") == 2


@pytest.mark.system
def test_the_page_maps_and_plays_the_calls_and_writes_the_naming_command(bundle, open_page):  # noqa: F811
    page = open_page(bundle.with_name(bundle.name + ".html").as_uri(), PHONE)
    assert page.locator(".map .call").count() == sum(KINDS.values())
    assert page.locator("audio").first.evaluate("async audio => { await audio.play(); return audio.duration; }") > 0.3
    assert "<b>" in page.locator("figcaption").first.inner_text()
    assert not scrolls_sideways(page)
    assert all(url.startswith(("file:", "data:")) for url in page.requested)
    for index, name in enumerate(["egg song", "$(date)", "Küken"]):
        page.locator("input").nth(index).fill(name)
    run(*shlex.split(page.locator("#command").inner_text())[2:])
    assert [cluster.name for cluster in load_behavior_model(bundle).clusters] == ["egg song", "cluster-2", "küken"]


def test_the_shipped_bundle_tags_the_calls_that_it_was_fitted_on(public_data):
    folders = [public_data / "chicken-language/single" / kind for kind in ("greeting", "eating", "tidbitting_hen")]
    scores = json.loads(run("evaluate", *folders, "--json"))
    assert scores["accuracy"] > 0.6
    assert scores["confusion"]["tidbitting_hen"]["tidbitting"] >= 11
