"""Reads a MessagePack map whose `version` says which releases can understand the rest."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from flockear.errors import DeploymentError, InputError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    version: int


def decode_versioned(data: bytes, kind: type[T] | Mapping[int, type[T]], *, latest: int, what: str) -> T:
    """Raises DeploymentError for a later release's data, and InputError for data that is no `kind` at all.

    Where versions differ in kind, `kind` gives that of each from 1 to `latest`.
    """
    try:
        version = msgspec.msgpack.decode(data, type=_Versioned).version
        if version > latest:
            raise DeploymentError(f"the {what} has version {version} and this release reads {latest}; upgrade it")
        return msgspec.msgpack.decode(data, type=kind[max(version, 1)] if isinstance(kind, Mapping) else kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"not a {what}: {error}") from error
