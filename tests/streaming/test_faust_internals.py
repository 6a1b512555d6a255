"""Fails when a release of faust changes a private name that FlockEar leans on, or when another file uses one."""

import ast
import inspect
import re
from pathlib import Path
from unittest.mock import AsyncMock

import faust
import pytest
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from flockear_services.streaming import faust_internals
from flockear_services.streaming.faust_internals import DeliveredConsumer

PARTITION = TP("sounds", 0)
SOURCE = Path(faust_internals.__file__)


def private_attributes(path):
    attributes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Attribute)]
    return [node for node in attributes if re.match("_[a-z]", node.attr)]


@pytest.fixture
async def app(tmp_path):
    """Never started, so it connects to nothing."""
    return faust.App("test", datadir=tmp_path)


def consumer_of(app, kind):
    app.transport.Consumer = kind
    app.topics.acks_enabled_for = lambda topic: True
    return app.consumer


async def test_faust_has_every_private_name_that_is_used(app):
    names = {node.attr for node in private_attributes(SOURCE)}
    consumer = consumer_of(app, driver.Consumer)
    assert names
    assert [name for name in names if not hasattr(consumer, name)] == []


@pytest.mark.parametrize("name", [name for name in vars(DeliveredConsumer) if re.match("_(?!abc)[a-z]", name)])
def test_each_override_has_the_signature_of_a_method_that_faust_calls(name):
    ours, theirs = (getattr(kind, name) for kind in (DeliveredConsumer, driver.Consumer))
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    assert inspect.iscoroutinefunction(ours) == inspect.iscoroutinefunction(theirs)
    assert f"self.{name}(" in inspect.getsource(faust.transport.consumer)


async def test_faust_commits_what_was_delivered_and_not_what_it_acknowledged(app):
    consumer, commits = consumer_of(app, DeliveredConsumer), []

    async def commit(offsets):
        commits.append(dict(offsets))
        return True

    consumer._commit, consumer.assignment = commit, lambda: {PARTITION}
    consumer.may_commit = AsyncMock(side_effect=[False, True])
    for offset in range(5):
        consumer.ack(Message(*PARTITION, offset, 0, 0, None, b"", b"", None, tp=PARTITION))
    consumer.delivered[PARTITION] = 2
    await consumer.force_commit()
    assert commits == []
    await consumer.force_commit()
    assert commits == [{PARTITION: 2}]
    assert not consumer._acked[PARTITION]
    consumer.delivered.clear()
    assert consumer.next_offset(PARTITION) == 2


def test_no_other_file_reaches_into_faust():
    users = [path for path in SOURCE.parents[1].rglob("*.py") if re.search(r"(import|from) faust\b", path.read_text())]
    assert SOURCE in users
    for path in set(users) - {SOURCE}:
        assert "faust.transport" not in path.read_text()
        assert [node.attr for node in private_attributes(path) if ast.unparse(node.value) != "self"] == []
