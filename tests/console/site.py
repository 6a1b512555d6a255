"""A console on a test's own folder and Redis, and the clips that a classifier would send it."""

import csv
import io
import re
import time
from datetime import UTC

import numpy as np
import pytest
from markupsafe import Markup

from flockear.audio import RATE, Pcm
from flockear.farm.cages import has_cage
from flockear.messages import Clip
from flockear.recognition.model import load_model
from flockear.simulation.sounds import synthesise
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console.app import create_app
from flockear_services.console.context import Console
from flockear_services.console.flock import archive
from flockear_services.console.flock.archive import CageCounts, HouseDay
from flockear_services.console.folder import Folder
from flockear_services.console.sounds import add_clip, add_located
from flockear_services.counts.store import Store
from tests.outbreaks.barn import make_farm, short_outbreak

PASSWORD, TOKEN = "hens and eggs", "a-token-for-the-vets-program"


def make_clip(start_sample, *, label="cough", embedding=None, probability=0.9, network="net", array="h1-a1"):
    rng = np.random.default_rng(start_sample)
    sound = synthesise(label, rng)
    audio = np.pad(sound, (3200, 1600)) + 0.1 * rng.standard_normal(len(sound) + 4800)
    return Clip(
        array=array,
        start_sample=start_sample,
        end_sample=start_sample + len(sound),
        pcm=Pcm.from_audio(0.01 * audio.astype(np.float32)[:, None]),
        pcm_start_sample=start_sample - 3200,
        label=label,
        cough_probability=probability,
        model="m",
        network=network,
        embedding=np.asarray(rng.standard_normal(8) if embedding is None else embedding, "<f2").tobytes(),
    )


def stored(folder, at_s, **details):
    """The id of a new clip."""
    add_clip(folder, make_clip(round(at_s * RATE), **details), UTC)
    return folder.db.execute("SELECT max(id) FROM sounds").fetchone()[0]


def recent_outbreak():
    """Three minutes that have just ended, or the last ones of the hour before."""
    now_s = int(time.time())
    return short_outbreak(now_s - 180 - (now_s % 3600 if now_s % 3600 < 180 else 0))


def raise_spike(console):
    """Returns the evaluator, which a test calls in place of the alerting service."""
    coughs, chunks = recent_outbreak()
    for located in coughs:
        console.store.add_located(located)
        add_located(console.folder, located, UTC)
        add_clip(console.folder, make_clip(located.start_sample), UTC)
    for chunk in chunks:
        console.store.add_sounds(chunk)
    evaluator = Evaluator(console.store)
    evaluator.evaluate(time.time())
    assert len(console.store.open_spikes()) == 1
    return evaluator


def table(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def text_of(html):
    """What a reader sees in the page's main part."""
    return " ".join(
        Markup(html.partition("<main>")[2].partition("</main>")[0].replace("><", "> <")).striptags().split()
    )


def keep_days(console, days, *, bouts=lambda day: (8, 16), heard_h=(8, 16)):
    """Archive days of the first house. Figures are for the dark and the light, and the first cage has every bout."""
    house = console.farm.houses[0]
    cages = [has_cage(aisle) for aisle in house.aisles]

    def kept(day):
        dark, light = bouts(day)
        total = HouseDay(
            day, int(sum(map(np.sum, cages))), dark, heard_h[0], light, heard_h[1], {"foraging": 3, "unknown": 1}
        )
        own = [(dark + light) * (np.arange(len(there)) == 0) * (number == 0) for number, there in enumerate(cages)]
        return total, {
            a.id: CageCounts(2 * b, b, there * sum(heard_h))
            for a, b, there in zip(house.aisles, own, cages, strict=True)
        }

    archive.keep_days(console.folder, house, map(kept, days))


class Visitor:
    """A browser without scripts: it keeps cookies, and sends each form with the token of a page that it loaded."""

    def __init__(self, console, password=PASSWORD):
        self.client = create_app(console, password, api_token=TOKEN).test_client()
        self.get = self.client.get

    def page(self, path):
        response = self.get(path, follow_redirects=True)
        assert response.status_code == 200
        return response.text

    def token(self):
        return self.field("/exports", "csrf_token")

    def field(self, path, name):
        """Empty if the page has none, as the login form has no token."""
        return next(iter(re.findall(f'name="{name}" value="([^"]*)"', self.page(path))), "")

    def post(self, path, **fields):
        return self.client.post(path, data={"csrf_token": self.token()} | fields)

    def write(self, kind, first_day, **fields):
        """In the first house's diary."""
        fields = {"form": f"{kind}-{first_day}", "kind": kind, "first_day": first_day} | fields
        return self.post("/houses/h1/diary", **fields)

    def read(self, path):
        return text_of(self.page(path))

    def log_in(self):
        assert self.post("/login", password=PASSWORD).status_code == 303
        return self


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "console", durable=False)


@pytest.fixture
def console(folder, redis_url, model):
    return Console(folder, Store(redis_url, make_farm()), model)


@pytest.fixture
def visitor(console):
    return Visitor(console).log_in()
