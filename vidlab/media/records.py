"""The TFRecord container and its SequenceExample message, without TensorFlow."""

from __future__ import annotations

import gzip
import itertools
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from vidlab.errors import MediaError, VidlabError
from vidlab.files import file_errors

try:
    import google_crc32c
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
    from google.protobuf.message import DecodeError
except ImportError as error:
    raise VidlabError(f"TFRecord files need vidlab's tfrecord extra ({error})") from error

MAX_RECORD_BYTES = 2**31 - 1  # protobuf's limit

_HEADER = struct.Struct("<QI")  # the record's length, and the checksum of that length
# TensorFlow's wire format, in a pool of its own so that it cannot clash with TensorFlow's classes.
_SCHEMA = """
name: "example.proto" syntax: "proto3"
message_type { name: "Bytes"
  field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "Floats"
  field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT } }
message_type { name: "Ints"
  field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64 } }
message_type { name: "Feature"
  field { name: "bytes" number: 1 type_name: "Bytes" }
  field { name: "floats" number: 2 type_name: "Floats" }
  field { name: "ints" number: 3 type_name: "Ints" } }
message_type { name: "Features"
  field { name: "items" number: 1 label: LABEL_REPEATED type_name: "Feature" } }
message_type { name: "NamedFeature"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: "Feature" } }
message_type { name: "NamedFeatures"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: "Features" } }
message_type { name: "Context"
  field { name: "entries" number: 1 label: LABEL_REPEATED type_name: "NamedFeature" } }
message_type { name: "Lists"
  field { name: "entries" number: 1 label: LABEL_REPEATED type_name: "NamedFeatures" } }
message_type { name: "SequenceExample"
  field { name: "context" number: 1 type_name: "Context" }
  field { name: "lists" number: 2 type_name: "Lists" } }
"""
_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
SequenceExample: Any = message_factory.GetMessageClass(
    _pool.FindMessageTypeByName("SequenceExample")
)


def _checksum(data: bytes) -> int:
    """CRC-32C, masked as TensorFlow masks it."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def write_record(file: IO[bytes] | gzip.GzipFile, example: Any) -> None:
    data = example.SerializeToString()
    file.write(_HEADER.pack(len(data), _checksum(struct.pack("<Q", len(data)))))
    file.write(data)
    file.write(struct.pack("<I", _checksum(data)))


def _length(header: bytes) -> int | None:
    if len(header) < _HEADER.size:
        return None
    length, checksum = _HEADER.unpack(header)
    return length if checksum == _checksum(header[:8]) and length <= MAX_RECORD_BYTES else None


def read_records(path: Path) -> Iterator[dict[str, list[Any]]]:
    """Each record's features by name. One in the context comes as a list of one."""
    with file_errors("read", path), path.open("rb") as raw:
        head = raw.peek(_HEADER.size)[: _HEADER.size]
        # A plain file's first length can begin with gzip's two bytes by chance.
        zipped = head.startswith(b"\x1f\x8b") and _length(head) is None
        file = gzip.GzipFile(fileobj=raw) if zipped else raw
        for number in itertools.count():
            try:
                if not (header := file.read(_HEADER.size)):
                    return
                example = SequenceExample.FromString(_payload(header, file))
            except (ValueError, EOFError, zlib.error, gzip.BadGzipFile, DecodeError) as error:
                raise MediaError(f"{path}, record {number}: {error}") from None
            context = {entry.key: [entry.value] for entry in example.context.entries}
            yield context | {entry.key: list(entry.value.items) for entry in example.lists.entries}


def _payload(header: bytes, file: IO[bytes] | gzip.GzipFile) -> bytes:
    if (length := _length(header)) is None:
        raise ValueError("its header fails its checksum; the file is damaged, or not a TFRecord")
    data, checksum = file.read(length), file.read(4)
    if len(checksum) < 4:
        raise ValueError("the file is cut short here")
    if struct.pack("<I", _checksum(data)) != checksum:
        raise ValueError("its data fails its checksum")
    return data
