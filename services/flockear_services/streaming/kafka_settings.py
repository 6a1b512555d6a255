"""How to reach Kafka, and the flags that say so."""

import functools
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from flockear.errors import InputError
from flockear_services.runtime.options import PATH, setting
from flockear_services.streaming.topics import Topic


@dataclass(frozen=True)
class KafkaSettings:
    brokers: str = "127.0.0.1:9092"
    topic_prefix: str = "flockear"
    partitions: int = 12
    replication: int | None = None
    audio_mib: int = 1024
    tls: bool = False
    ca_file: Path | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: str = "SCRAM-SHA-512"

    def __post_init__(self) -> None:
        if bool(self.username) != bool(self.password):
            raise InputError("Kafka needs both --kafka-username and --kafka-password, or neither")
        if not all(broker.rpartition(":")[2].isdigit() and "/" not in broker for broker in self.broker_list):
            raise InputError("--kafka-brokers must be host:port, with commas between several")

    @property
    def broker_list(self) -> list[str]:
        return [broker.strip() for broker in self.brokers.split(",")]

    def name(self, topic: Topic) -> str:
        return f"{self.topic_prefix}.{topic.name}"

    def group(self, service: str) -> str:
        return f"{self.topic_prefix}.{service}"

    def ssl_context(self) -> ssl.SSLContext | None:
        """Verifies the broker's certificate and name."""
        if not (self.tls or self.ca_file):
            return None
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"{self.ca_file}: not a readable PEM certificate ({error.strerror})") from error

    def client(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        context = self.ssl_context()
        arguments = {
            "bootstrap_servers": self.broker_list,
            "security_protocol": ("SASL_" if self.username else "") + ("SSL" if context else "PLAINTEXT"),
            "ssl_context": context,
        }
        if self.username:
            arguments |= {
                "sasl_mechanism": self.mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password,
            }
        return arguments


_FLAGS: dict[str, dict[str, Any]] = {
    "brokers": {"help": "host:port, with commas between several."},
    "topic_prefix": {"help": "Begins the name of every topic and consumer group."},
    "partitions": {"type": click.IntRange(1), "help": "Of a topic that has to be created."},
    "replication": {"type": click.IntRange(1), "help": "Of a topic that has to be created; else up to 3 brokers."},
    "audio_mib": {"type": click.IntRange(16), "help": "Most audio kept per partition of a topic that is created."},
    "tls": {"is_flag": True, "help": "Connect with TLS."},
    "ca_file": {"type": PATH, "help": "Connect with TLS, and trust this authority."},
    "username": {"help": "Log in with SASL."},
    "password": {"help": "Best set as a variable."},
    "mechanism": {"type": click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]), "help": "Of SASL."},
}


def kafka_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the --kafka-* flags to a click command, which receives them as one `kafka` argument."""

    @functools.wraps(command)
    def gathered(**options: Any) -> Any:
        kafka = KafkaSettings(**{name: options.pop(f"kafka_{name}") for name in _FLAGS})
        return command(kafka=kafka, **options)

    decorated: Callable[..., Any] = gathered
    for each in reversed(fields(KafkaSettings)):
        flag = "--kafka-" + each.name.replace("_", "-")
        decorated = setting(flag, default=each.default, **_FLAGS[each.name])(decorated)
    return decorated
