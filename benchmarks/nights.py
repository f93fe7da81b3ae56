"""What one night of `monitor` costs on a PostgreSQL schema, by its past and by its new rows."""

import argparse
import os
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

import sqlimp
from sqlimp.quality.stored.locations import open_store
from sqlimp.quality.stored.store import Draft

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
import servers

SIZES = ["50x365x1000", "5x130x1000", "5x1460x1000", "5x365x100", "5x365x10000"]
JUDGED = 125  # days in a first run, which is more than a history keeps
LOAD = """INSERT INTO orders SELECT
    n AS id,
    DATE '{first}' + (n - {start}) * INTERVAL '1 day' / {rows} AS created_at,
    'town ' || floor(24 * random()) AS town,
    CASE WHEN random() < 0.6 THEN 'web' WHEN random() < 0.9 THEN 'shop' ELSE 'phone' END AS channel,
    round(exp(3 + random() + random())::numeric, 2) AS amount,
    1 + floor(5 * random() * random()) AS items,
    CASE WHEN random() < 0.3 THEN 20 * random() END AS discount,
    random() < 0.1 AS is_returned
  FROM generate_series({start}, {stop} - 1) AS n"""
TABLE = """CREATE TABLE orders (id bigint, created_at timestamp, town text, channel text,
    amount float8, items int, discount float8, is_returned boolean)
    WITH (autovacuum_enabled = false)"""
OWN_TABLES = "keeper.sqlimp_histories, keeper.sqlimp_verdicts"
ROWS_READ = (
    "SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_user_tables WHERE relname = 'orders'"
)


def load(database: servers.Database, first: date, start: int, days: int, rows: int) -> None:
    statement = LOAD.format(first=first, start=start, stop=start + days * rows, rows=rows)
    database.rows(f"SELECT setseed({1 / (start + 1)}); {statement}")
    database.rows("VACUUM ANALYZE orders")


def prepare(database: servers.Database, state: str, tables: int, days: int, rows: int) -> None:
    """Each table is a view of the same rows, so the history of one serves for all."""
    database.rows(f"DROP TABLE IF EXISTS orders, {OWN_TABLES} CASCADE")
    database.rows(f"{TABLE}; CREATE INDEX ON orders (created_at)")
    yesterday = date.today() - timedelta(days=1)
    names = [f"shop.t{number}" for number in range(tables)]
    for name in names:
        database.rows(f"CREATE VIEW {name} AS SELECT * FROM orders")
    options = {"table": names[0], "time": "created_at", "history": state}
    load(database, yesterday - timedelta(days=days), 0, days - 1, rows)
    sqlimp.monitor(database.source, since=yesterday - timedelta(days=JUDGED), **options)
    load(database, yesterday - timedelta(days=1), (days - 1) * rows, 1, rows)
    sqlimp.monitor(database.source, **options)
    store = open_store(state)
    history = store.load(names[0])
    for name in names[1:]:

        def copy(draft: Draft, name: str = name) -> None:
            draft.history = replace(history, subject=replace(history.subject, table=name))

        store.update(name, copy)
    load(database, yesterday, days * rows, 1, rows)


def spent(database: servers.Database) -> tuple[float, float, int]:
    """The CPU seconds of sqlimp and of the server, and the rows that the server has read."""
    time.sleep(2)  # for the last sessions to end
    server = (database.folder / "data" / "postmaster.pid").read_text().split()[0]
    ticks = Path(f"/proc/{server}/stat").read_text().split()[15:17]
    [read] = database.rows(ROWS_READ)
    return time.process_time(), sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), read["n"]


def night(database: servers.Database, state: str, tables: int) -> list[str]:
    """Its cost for each table."""
    before = spent(database)
    result = sqlimp.monitor(database.source, table="shop.*", history=state)
    own, server, read = (now - then for now, then in zip(spent(database), before, strict=True))
    if not result.passed or len(result.tables) != tables:
        sys.exit(result.render())
    return [f"{own / tables:.2f} s", f"{server / tables:.2f} s", f"{read // tables:,}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="TABLESxDAYSxROWS")
    given = parser.parse_args()
    print("| Tables | Days of past | Rows a day | sqlimp | The server | Rows read |")
    print("|---:|---:|---:|---:|---:|---:|")
    with servers.started("postgres") as database:
        database.rows(f"CREATE USER keeper PASSWORD '{servers.PASSWORD}'")
        database.rows("CREATE SCHEMA AUTHORIZATION keeper; CREATE SCHEMA shop")
        state = database.source.replace("reader", "keeper")
        for size in given.sizes:
            tables, days, rows = map(int, size.split("x"))
            prepare(database, state, tables, days, rows)
            cells = [f"{tables}", f"{days:,}", f"{rows:,}", *night(database, state, tables)]
            print("|", " | ".join(cells), "|", flush=True)
