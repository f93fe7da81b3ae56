"""Histories in S3. A write names the object that it replaces, so none is overwritten unseen."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.urls import CONNECT_SECONDS, driver
from sqlimp.quality.stored.file_names import file_name, tables_among
from sqlimp.quality.stored.store import Saved, Store
from sqlimp.quality.stored.verdict_rows import VerdictRows
from sqlimp.sources.library_errors import cause_of

# S3's answers when the object has been changed, is being changed, or has been deleted.
_OVERTAKEN = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class InS3(Store):
    def __init__(self, shown: str, url: str) -> None:
        super().__init__(shown)
        if not (parts := re.fullmatch(r"(?i)s3a?://([\w.-]+)(/[^?@]*)?", url)):
            raise SqlimpError(
                "Write --history as s3://BUCKET/PREFIX, and put credentials in the environment."
            )
        self._bucket, key = parts[1], (parts[2] or "").lstrip("/")
        self.holds_many = not key.endswith(".json")
        self._prefix = f"{key.rstrip('/')}/" if key and self.holds_many else key

    @cached_property
    def _client(self) -> Any:
        session = driver("boto3", "cloud", "--history").Session()
        config = driver("botocore.config", "cloud").Config(connect_timeout=CONNECT_SECONDS)
        return session.client("s3", config=config)

    def _address(self, name: str) -> dict[str, str]:
        key = self._prefix + file_name(name) if self.holds_many else self._prefix
        return {"Bucket": self._bucket, "Key": key}

    def _names(self) -> list[str]:
        with self._failing_to("list"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix, Delimiter="/"
            )
            keys = [each["Key"] for page in pages for each in page.get("Contents", [])]
        return tables_among(key.removeprefix(self._prefix) for key in keys)

    def _read(self, name: str) -> Saved | None:
        with self._failing_to("read"):
            client = self._client
            try:
                found = client.get_object(**self._address(name))
            except client.exceptions.NoSuchKey:
                return None
            return Saved(found["Body"].read(), found["ETag"])

    def _write(self, name: str, text: str, over: Saved | None, verdicts: list[VerdictRows]) -> bool:
        condition = {"IfMatch": over.revision} if over else {"IfNoneMatch": "*"}
        with self._failing_to("write to"):
            try:
                self._client.put_object(**self._address(name), Body=text.encode(), **condition)
            except self._client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] in _OVERTAKEN:
                    return False
                raise
        return True

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except SqlimpError:
            raise
        except Exception as error:
            raise SqlimpError(f"Cannot {action} '{self.shown}': {cause_of(error)}.") from None
