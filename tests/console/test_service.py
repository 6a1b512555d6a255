"""The console and classifiers as processes, on real Kafka."""

import http.cookiejar
import itertools
import re
import time
import urllib.parse
import urllib.request

import msgspec
import yaml

from deploy.local.processes import LOOPBACK, FlockEarService, free_port, wait_for
from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.messages import Sounds, decode
from flockear.recognition.classify import classify
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear.training.adaptation.outcome import Outcome
from flockear_services.console import history
from flockear_services.streaming.bus import Record
from flockear_services.streaming.heads import adapted, order
from flockear_services.streaming.topics import AUDIO, HEADS, SOUNDS
from tests.outbreaks.barn import farm_settings
from tests.support.bus import publish, read_topic


def test_heads_reach_old_and_new_replicas_and_reviews_outlast_a_kill(tmp_path, kafka, service_env, folder, model):
    scene = Scene(example_farm(), Settings(seed=2, spaced=True, cough_share=1))
    chunks = list(cut_chunks(scene.blocks(seconds=40), array="h1-a1", start_sample=int(time.time() - 60) * RATE))
    wary = msgspec.structs.replace(model.head, bias=[model.head.bias[0] - 1, *model.head.bias[1:]])
    waiting, port = iter(chunks), free_port()

    def judged_by():
        """The models that judge the next two chunks."""
        sent = list(itertools.islice(waiting, 2))
        publish(kafka, [Record.of(AUDIO, chunk) for chunk in sent])

        def found():
            heard = {one.id: one for one in (decode(record.value, Sounds) for record in read_topic(kafka, SOUNDS))}
            return all(chunk.id in heard for chunk in sent) and {heard[chunk.id].model for chunk in sent}

        return wait_for(found, "two chunks")

    def switches(count):
        return wait_for(lambda: classifier.log.read_text().count("model in service") == count, "a switch")

    (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm_settings()))
    flags = ("--farm", tmp_path / "farm.yaml", "--web-port", str(port), "--console-data", folder.path)
    url = f"http://{LOOPBACK}:{port}/hens"
    other_network = Record(HEADS, b"another", order(model, wary).value)
    later_release = order(model, None)._replace(value=msgspec.msgpack.encode({"version": 2}))
    publish(kafka, [other_network, later_release])
    with (
        FlockEarService("classifier", tmp_path, service_env) as classifier,
        FlockEarService("console", tmp_path, service_env, *flags, "--console-url", url) as console,
    ):
        console.wait()
        assert judged_by() == {model.name}
        history.record(folder, model, Outcome("Better.", head=wary))
        switches(1)
        assert judged_by() == {adapted(model, wary).name}

        assert classifier.stop() == 0
        classifier.start()
        assert judged_by() == {adapted(model, wary).name}
        history.roll_back(folder, 1)
        switches(3)
        assert judged_by() == {model.name}

        heard = [decode(record.value, Sounds) for record in read_topic(kafka, SOUNDS)]
        expected = [sound.start_sample for chunk in chunks for sound in classify(chunk, model)[0].sounds]
        assert [sound.start_sample for one in heard for sound in one.sounds] == expected
        coughs = sum(sound.label == "cough" for one in heard for sound in one.sounds)
        wait_for(lambda: folder.db.execute("SELECT total(called) FROM sounds").fetchone()[0] == coughs > 10, "clips")

        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))

        def fetch(path, **fields):
            data = urllib.parse.urlencode(fields).encode() if fields else None
            return browser.open(url + path, data).read().decode()

        def token():
            return re.search(r'name="csrf_token" value="([^"]+)"', fetch("/review"))[1]

        password = (folder.path / "password").read_text().strip()
        fetch("/login", password=password)
        fetch("/sounds/1", verdict="noise", csrf_token=token())
        console.kill()
        console.start().wait()
        assert "1 review from 1 night" in fetch("/review")
        assert {link.split("/")[1] for link in re.findall(r'(?:href|src|action)="(/[^"]*)', fetch("/"))} == {"hens"}
        assert console.stop() == 0
    assert password not in console.log.read_text()
    assert str(folder.path / "password") in console.log.read_text()
