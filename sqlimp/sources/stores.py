"""Files and tables in S3, Google Cloud Storage and Azure, with each cloud's usual credentials."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.base import Engine
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.urls import CONNECT_SECONDS, driver
from sqlimp.sources import lakehouses, paths
from sqlimp.sources.aws_profile import s3_service
from sqlimp.sources.base import Source
from sqlimp.sources.library_errors import reading
from sqlimp.sql.text import compose

_URL = re.compile(r"(?is)(s3a?|gs|gcs|abfss?)://([^/]*)/?(.*)")


def is_stored(name: str | None) -> bool:
    return bool(_URL.fullmatch(name or ""))


def open_stored(url: str, local: DuckDB) -> Source | dict[str, Path]:
    """Parquet is read in place. Other files are parsed whole anyway, so it gives their copies."""
    [(scheme, host, key)] = _URL.findall(url)
    if not re.fullmatch(r"[\w.-]+(@[\w.-]+\.net)?", host) or re.search(r"\?\w+=", key):
        # The URL is not shown, since it may hold a key.
        raise SqlimpError(
            f"Write the URL as {scheme}://BUCKET/PATH, and put credentials in the environment."
        )
    arrow = driver("pyarrow.fs", "cloud")
    with reading(f"'{url}'"):
        store = local.call(lambda: _Store(arrow, scheme.lower(), host), "Connecting")
        key = key.strip("/")
        if table := lakehouses.open_path(store.url(key), store.place, local):
            return table
        root, keys = local.call(lambda: store.find(key), "Listing")
        if not keys:
            raise SqlimpError(
                f"No file matches '{url}'. Check the path. A folder stands for its Parquet files."
            )
        parquet = local.call(lambda: [*map(store.is_parquet, keys)], "Listing")
        if all(parquet):
            if keys != [key]:
                urls = map(store.url, keys)
                local.call(lambda: lakehouses.refuse_parts(url, urls, store.place), "Listing")
            from sqlimp.sources.stored_parquet import open_stored_parquet

            files = [*map(store.path, keys)]
            return open_stored_parquet(store.files, store.path(root), files, local)
        if any(parquet):
            raise SqlimpError(f"'{url}' matches both Parquet and other files. Narrow the glob.")
        return {store.url(each): store.fetch(each, local) for each in keys}


def refuse_parts_in_duckdb(url: str, engine: Engine) -> None:
    """For a URL that DuckDB's own extensions read, since they see only plain files."""
    if not (magic := re.search(r"/[^/]*[*[]", url)) or url.startswith("http"):
        return  # one file is meant as it is

    def listed(pattern: str) -> list[str]:
        statement = compose("SELECT file FROM glob({x})", x=DUCKDB.literal(pattern))
        return [*engine.answer(statement, "Listing")["file"]]

    root, folders = url[: magic.start()], defaultdict(list)
    for file in listed(f"{root}/**"):
        folder, _, name = file.rpartition("/")
        folders[folder].append(name)

    def names_in(folder: str) -> list[str]:
        if folder.startswith(f"{root}/"):
            return folders[folder]
        with suppress(SqlimpError):  # rights often end at a prefix
            return [file.rpartition("/")[2] for file in listed(f"{folder}/*")]
        return []

    parquet = (file for file in listed(url) if file.lower().endswith(paths.PARQUET_SUFFIXES))
    way = "Name the table's folder as an s3://, gs:// or abfss:// URL, without --init"
    lakehouses.refuse_parts(url, parquet, lakehouses.Place(names_in, way_to_a_table=way))


class _Found(NamedTuple):
    root: str  # the folder above any Hive partitions
    keys: list[str]


class _Store:
    """One bucket. A key is a path inside it."""

    def __init__(self, arrow: Any, scheme: str, host: str) -> None:
        self._arrow = arrow
        self._url = f"{'gs' if scheme == 'gcs' else scheme}://{host}"
        self._bucket = host.partition("@")[0]
        self._listed: dict[str, dict[str, list[str]]] = {}  # each listing's names, by folder
        delta, iceberg = {}, {}
        if scheme.startswith("s3"):
            endpoint, region = s3_service()
            # Every library is told the region, or it would ask Amazon about another's bucket.
            if endpoint:
                delta = {"aws_endpoint_url": endpoint, "aws_allow_http": "true"}
                iceberg = {"s3.endpoint": endpoint}
            else:
                region = arrow.resolve_s3_region(host)
            delta["aws_region"] = iceberg["s3.region"] = region
            self.files = arrow.S3FileSystem(
                region=region, endpoint_override=endpoint, connect_timeout=CONNECT_SECONDS
            )
        else:
            self.files = arrow.FileSystem.from_uri(self._url)[0]
        self.place = lakehouses.Place(self._names_in, delta, iceberg)

    def url(self, key: str) -> str:
        return f"{self._url}/{key}".rstrip("/")

    def path(self, key: str) -> str:
        return f"{self._bucket}/{key}".rstrip("/")

    def find(self, key: str) -> _Found:
        """The files that a key, folder or glob stands for, as for a path on disk."""
        if key and self.files.get_file_info(self.path(key)).is_file:
            return _Found(key.rpartition("/")[0], [key])
        parts = PurePosixPath(key).parts
        fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts))
        root = "/".join(parts[:fixed])
        folders = self._listed[root] = {}
        found = []
        for each in sorted(self._list(root, recursive=True)):
            folder, _, name = each.rpartition("/")
            folders.setdefault(folder, []).append(name)
            for below in _after(parts, PurePosixPath(each).parts):
                if not below or (
                    paths.may_be_data(PurePosixPath(*below)) and self.is_parquet(each)
                ):
                    found.append(each)
                    break
        return _Found(root, found)

    def is_parquet(self, key: str) -> bool:
        if PurePosixPath(key).suffix.lower() in paths.PARQUET_SUFFIXES:
            return True
        with self.files.open_input_file(self.path(key)) as file:
            return bool(file.read(len(paths.PARQUET_START)) == paths.PARQUET_START)

    def fetch(self, key: str, local: DuckDB) -> Path:
        copy = local.scratch / os.urandom(6).hex() / PurePosixPath(key).name
        copy.parent.mkdir()
        with self.files.open_input_file(self.path(key)) as stored, copy.open("wb") as file:
            while chunk := local.call(lambda: stored.read(1 << 24), "Downloading"):
                file.write(chunk)
        return copy

    def _list(self, folder: str, recursive: bool = False) -> list[str]:
        wanted = self._arrow.FileSelector(self.path(folder), True, recursive)
        entries = self.files.get_file_info(wanted)
        return [each.path.partition("/")[2] for each in entries if each.is_file]

    def _names_in(self, url: str) -> list[str]:
        folder = url.removeprefix(self._url).strip("/")
        for root, folders in self._listed.items():  # which saves requests for every partition
            if PurePosixPath(folder).is_relative_to(root):
                return folders.get(folder, [])
        with suppress(OSError):  # rights often end at a prefix
            return [key.rpartition("/")[2] for key in self._list(folder)]
        return []


def _after(pattern: tuple[str, ...], parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """What is left of a path, for each way in which a glob matches its start."""
    if not pattern:
        yield parts
    elif pattern[0] == "**":
        yield from _after(pattern[1:], parts)
        if parts and not parts[0].startswith("."):
            yield from _after(pattern, parts[1:])
    elif (
        parts and fnmatchcase(parts[0], pattern[0]) and (pattern[0][0] == "." or parts[0][0] != ".")
    ):
        yield from _after(pattern[1:], parts[1:])
