"""Bytes to text."""

import chardet


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    return data.decode(encoding or "utf-8", errors="replace")


def lines_of(data: bytes) -> list[str]:
    # Not `splitlines`, which also cuts at characters that a mislabelled title may contain.
    return decode(data).replace("\r\n", "\n").replace("\r", "\n").split("\n")
