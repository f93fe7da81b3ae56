"""Files and tables in S3, Google Cloud Storage and Azure, with each cloud's usual credentials."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.duck import DuckDB
from sqlimp.engines.urls import CONNECT_SECONDS, driver
from sqlimp.sources import lakehouses, paths
from sqlimp.sources.base import Source
from sqlimp.sources.library_errors import reading

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison

_URL = re.compile(r"(?is)(s3a?|gs|gcs|abfss?)://([^/]*)/?(.*)")
_PARTITION_TYPES = {
    "int64": r"0|-?[1-9]\d{0,17}",
    "date32": r"\d{4}-\d\d-\d\d",
    "string": r"(?s).*",
}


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
            return _open_parquet(store, root, keys, local)
        if any(parquet):
            raise SqlimpError(f"'{url}' matches both Parquet and other files. Narrow the glob.")
        return {store.url(each): store.fetch(each, local) for each in keys}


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
            variable = os.environ.get
            endpoint = variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL")
            # Every library is told the region, or it would ask Amazon about another's bucket.
            if endpoint:
                region = variable("AWS_REGION") or variable("AWS_DEFAULT_REGION") or "us-east-1"
                delta = {"aws_endpoint_url": endpoint, "aws_allow_http": "true"}
                iceberg = {"s3.endpoint": endpoint}
            else:
                region = arrow.resolve_s3_region(host)
            delta["aws_region"] = iceberg["s3.region"] = region
            self.files = arrow.S3FileSystem(
                region=region, endpoint_override=endpoint or None, connect_timeout=CONNECT_SECONDS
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


def _partitions(keys: Iterable[str]) -> dict[str, str]:
    """Each Hive partition's type. Arrow's own guess has no dates, and makes 7 of 007."""
    values: dict[str, set[str]] = {}
    for key in keys:
        for name, value in re.findall(r"([^/=]+)=([^/]*)/", key):
            values.setdefault(unquote(name), set()).update({value} - {"__HIVE_DEFAULT_PARTITION__"})
    return {
        name: next(
            kind
            for kind, pattern in _PARTITION_TYPES.items()
            if all(re.fullmatch(pattern, value) for value in held)
        )
        for name, held in values.items()
    }


def _open_parquet(store: _Store, root: str, keys: list[str], local: DuckDB) -> Source:
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    from sqlimp.sources.streams import open_stream

    def dataset() -> Any:
        at = {"source": [*map(store.path, keys)], "filesystem": store.files}
        # Left alone, Arrow takes the first file's columns for all.
        schemas = [file.physical_schema for file in ds.dataset(**at).get_fragments()]
        own = pa.unify_schemas(schemas, promote_options="permissive")
        partitions = [
            own.field(name) if name in own.names else pa.field(name, kind)
            for name, kind in _partitions(key.removeprefix(root) for key in keys).items()
        ]
        return ds.dataset(
            **at,
            schema=pa.unify_schemas([own, pa.schema(partitions)]),
            partitioning=ds.HivePartitioning(pa.schema(partitions)),
            partition_base_dir=store.path(root),
        )

    files = local.call(dataset, "Opening")

    def read(columns: list[str], comparisons: "list[Comparison]") -> Any:
        test = pq.filters_to_expression(comparisons) if comparisons else None
        return files.to_batches(columns=columns, filter=test)

    return open_stream(files.schema, read, local)
