"""BigQuery, through its client. The DB-API layer hides arrays and running jobs, and rewrites %%."""

import os
from collections.abc import Generator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from sqlimp.common.errors import SqlimpError, first_line, unknown
from sqlimp.common.schema import T
from sqlimp.common.settings import Settings
from sqlimp.engines.base import BATCH_ROWS, Answer, Batch, Engine, Types, answer_from, comes_from
from sqlimp.engines.dbapi import TAG
from sqlimp.engines.urls import Url, driver
from sqlimp.sql.dialect import Dialect, backslashed

_DRIVER = "google.cloud.bigquery"
_PARAMETERS = ("location", "credentials_path", "billing_project_id")


class BigQuery(Engine):
    title = "BigQuery"
    schemes = ("bigquery",)
    packages = (_DRIVER,)
    cursorless = takes_max_bytes = True
    dialect = Dialect(
        "bigquery",
        name_quote="`",
        name_escapes=backslashed("`", r"\x{:02x}"),
        string_escapes=backslashed("'", r"\x{:02x}"),
        double="CAST({x} AS FLOAT64)",
        whole="CAST({x} AS INT64)",
        huge="CAST({x} AS BIGNUMERIC)",
        text="CAST({x} AS STRING)",
        parse_number="SAFE_CAST({x} AS FLOAT64)",
        not_nan="CASE WHEN NOT IS_NAN({x}) THEN {x} END",
        infinity="CAST('inf' AS FLOAT64)",
        exact_text="COLLATE({x}, '')",
        code="CAST({x} AS STRING)",
        scatter="ABS(MOD(FARM_FINGERPRINT({text}), {limit}))",
        days="UNIX_DATE({x})",
        microseconds="UNIX_MICROS(TIMESTAMP({x}, 'UTC'))",
        instant_microseconds="UNIX_MICROS({x})",
        time_microseconds="TIME_DIFF({x}, TIME '00:00:00', MICROSECOND)",
        timestamp_literal="DATETIME {x}",
        weekday="MOD(EXTRACT(DAYOFWEEK FROM {x}) + 5, 7) + 1",
        in_utc="DATETIME({x}, 'UTC')",
        numbers="CROSS JOIN UNNEST(GENERATE_ARRAY(0, {last})) AS feature",
        partition_real="FORMAT('%.17g', {x} + 0.0)",  # it cannot partition by a FLOAT64
        bucket="CAST(CEIL({x}) AS INT64)",
        longest_statement=1_000_000,
        log2="LOG({x}, 2)",
        has_plain_outputs=True,
        quotes_whole_paths=True,
        table_alias=" AS sqlimp_source",  # or a column named like its table would be the whole row
        types={"timestamp": T.INSTANT},
    )
    _job: Any = None

    @classmethod
    def runs_on(cls, lent: object) -> bool:
        client = _client_of(lent)
        return comes_from(client, _DRIVER) and hasattr(client, "list_jobs")

    def open(self, settings: Settings) -> None:
        self._max_bytes = settings.max_bytes
        super().open(settings)

    def _connect(self, url: Url) -> Any:
        bigquery = driver(_DRIVER, "bigquery")
        # Not as a host, since a project's name may hold a colon.
        project, _, dataset = unquote(url.rest.partition("?")[0]).rstrip("/").partition("/")
        if url.user or "/" in dataset:
            raise SqlimpError("Write the URL as bigquery://PROJECT/DATASET, and name a --table.")
        given = url.parameters
        for name in given.keys() - _PARAMETERS:
            raise unknown("parameter", name, _PARAMETERS)
        credentials = None
        if path := given.get("credentials_path"):
            credentials, home = driver("google.auth", "bigquery").load_credentials_from_file(
                os.path.expanduser(path), bigquery.Client.SCOPE
            )
            project = project or home
        payer = given.get("billing_project_id") or project or None
        client = bigquery.Client(payer, credentials, location=given.get("location") or None)
        usual = bigquery.QueryJobConfig()
        if project and project != payer:  # or DATASET.TABLE would be looked for in the payer
            usual.connection_properties = [
                bigquery.ConnectionProperty("dataset_project_id", project)
            ]
        if dataset:
            usual.default_dataset = bigquery.DatasetReference(project or client.project, dataset)
        client.default_query_job_config = usual
        return client

    def _rows(self, statement: str) -> Any:
        client = _client_of(self._connection)
        usual = client.default_query_job_config
        labels = getattr(usual, "labels", {}) | {"application": TAG}
        config = driver(_DRIVER, "bigquery").QueryJobConfig(labels=labels, use_legacy_sql=False)
        seconds = self._supervision.server_seconds()
        limits = {"maximum_bytes_billed": self._max_bytes, "job_timeout_ms": 1000 * (seconds or 0)}
        for name, limit in limits.items():
            if limit:  # a lent client's own limit is never raised
                setattr(config, name, min(limit, int(getattr(usual, name, None) or limit)))
        # A job that the driver started again would be billed again.
        self._job = client.query(statement, config, job_id_prefix=f"{TAG}_", job_retry=None)
        return self._job.result(job_retry=None)

    def _types(self, relation: str) -> Types:
        statement = f"SELECT * FROM {relation} WHERE FALSE LIMIT 0"
        self._supervision.on_statement(statement)
        fields = self.call(lambda: self._rows(statement).schema, "Opening")
        return [
            (each.name, f"ARRAY<{each.field_type}>" if each.mode == "REPEATED" else each.field_type)
            for each in fields
        ]

    def _fetch(self, statement: str) -> Answer:
        result = self._rows(statement)
        rows = [*result]
        names = [each.name.lower() for each in result.schema]
        return answer_from(names, ([row[k] for row in rows] for k in range(len(names))))

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        rows = map(tuple, self._rows(statement))
        while batch := [*islice(rows, BATCH_ROWS)]:
            yield batch

    def _explain(self, error: Exception) -> Exception:
        # The error's own text has the request's address and the whole statement too.
        detail: dict[str, str] = next(iter(getattr(error, "errors", None) or ()), {})
        cause = first_line(Exception(detail.get("message") or error))
        if detail.get("reason") == "bytesBilledLimitExceeded":
            cause += ". Raise --max-bytes, or read less with --columns or --where"
        if self._connection is None:
            return SqlimpError(
                f"Cannot sign in to BigQuery: {cause}. Run gcloud auth application-default login,"
                " or add ?credentials_path=FILE to the URL."
            )
        return SqlimpError(f"BigQuery says: {cause}.")

    def _cancel(self) -> None:
        self._job.cancel()


def _client_of(connection: Any) -> Any:
    """A DB-API connection wraps one."""
    return getattr(connection, "_client", None) if hasattr(connection, "cursor") else connection
