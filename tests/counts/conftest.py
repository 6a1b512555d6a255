from tests.alerting.conftest import redis_server  # noqa: F401
