"""`engines.py ENGINE QUERY INPUT OUTPUT` runs one query, and prints its seconds last on stderr.

It runs in the peers' own environment. The clock starts once the engine is loaded and warm, and
stops once the output is synced.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

Query = Callable[[], object]

DUCKDB_TEXT = "header = false, auto_detect = false, quote = '', escape = '', delim = '\t'"
DUCKDB_LINES = f"read_csv(@input, {DUCKDB_TEXT}, columns = {{line: 'VARCHAR'}})"
DUCKDB_PAIRS = f"read_csv(@input, {DUCKDB_TEXT}, columns = {{k: 'VARCHAR', v: 'VARCHAR'}})"
# These lines hold tabs, so the delimiter is a character that they lack.
DUCKDB_RECORDS = DUCKDB_LINES.replace("\t", "|")
DUCKDB_COPY = DUCKDB_RECORDS.replace("@input", "'copy/part-*'")
# Splitting at spaces outside quotes is as fast as a substring search; a regex is slower.
DUCKDB_LOG = r"""read_csv(@input, header = false, auto_detect = false, delim = ' ', quote = '"',
    escape = '\', columns = {host: 'VARCHAR', ident: 'VARCHAR', name: 'VARCHAR', time: 'VARCHAR',
    zone: 'VARCHAR', request: 'VARCHAR', status: 'VARCHAR', size: 'VARCHAR', referrer: 'VARCHAR',
    agent: 'VARCHAR'})"""
# The pattern of the `regex` workload, for a path that stands between a method and a protocol.
REQUEST_PATTERN = " /[a-m][a-z]*/.*[.](png|css) "
DUCKDB = {
    "sort": f"SELECT k, v FROM {DUCKDB_PAIRS} ORDER BY k",
    "words": f"""SELECT word, count(*)
        FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {DUCKDB_LINES})
        GROUP BY word ORDER BY word""",
    "orders": """SELECT item, time[12:13], count(*), sum(amount)
        FROM read_csv(@input, types = {time: 'VARCHAR'}) GROUP BY ALL""",
    "badges": f"""SELECT line[place + 8], count(*)
        FROM (SELECT line, strpos(line, ' Class="') AS place FROM {DUCKDB_LINES})
        WHERE place > 0 GROUP BY ALL""",
    "accesslog": f"SELECT status, count(*) FROM {DUCKDB_LOG} GROUP BY ALL",
    "regex": f"""SELECT status, count(*) FROM {DUCKDB_LOG}
        WHERE regexp_matches(request, '{REQUEST_PATTERN}') GROUP BY ALL""",
    "percentiles": """SELECT region, found[1], found[2] FROM (SELECT region,
        quantile_disc(amount, [0.5, 0.95]) AS found FROM read_csv(@input) GROUP BY ALL)""",
    "distinct": "SELECT region, count(DISTINCT customer) FROM read_csv(@input) GROUP BY ALL",
    "regions": "SELECT region, sum(amount) FROM read_csv(@input) GROUP BY ALL",
    "customers": "SELECT customer, sum(amount) FROM read_csv(@input) GROUP BY ALL",
    "stats": f"""SELECT k, count(*), min(v), max(v), avg(v), coalesce(stddev_samp(v), 0)
        FROM read_csv(@input, {DUCKDB_TEXT}, columns = {{k: 'VARCHAR', v: 'DOUBLE'}}) GROUP BY k""",
    "json-regions": "SELECT region, sum(amount) FROM read_ndjson(@input) GROUP BY ALL",
    # This can only tell whether the two are equal, as the first pass of `streamrun diff` does.
    "hash-sums": f"""SELECT differs, differs FROM (SELECT (
        (SELECT sum(hash(line)) FROM {DUCKDB_RECORDS})
        != (SELECT sum(hash(line)) FROM {DUCKDB_COPY})
        )::INTEGER AS differs)""",
    "unmatched": f"""SELECT sum(greatest(extra, 0)), sum(greatest(-extra, 0))
        FROM (SELECT sum(side) AS extra FROM (SELECT line, 1 AS side FROM {DUCKDB_RECORDS}
            UNION ALL SELECT line, -1 FROM {DUCKDB_COPY}) GROUP BY line)""",
}

CLICKHOUSE_LINES = "file(@input, LineAsString)"
CLICKHOUSE = {
    "words": f"""SELECT arrayJoin(splitByChar(' ', line)) AS word, count()
        FROM {CLICKHOUSE_LINES} GROUP BY word ORDER BY word""",
    "orders": """SELECT item, substring(time, 12, 2) AS hour, count(), sum(amount)
        FROM file(@input, CSVWithNames, 'time String, item String, amount Int64')
        GROUP BY item, hour""",
    "badges": f"""WITH position(line, ' Class="') AS place
        SELECT substring(line, place + 8, 1) AS class, count()
        FROM {CLICKHOUSE_LINES} WHERE place > 0 GROUP BY class""",
    "accesslog": f"""SELECT substring(line, position(line, '" ') + 2, 3) AS status, count()
        FROM {CLICKHOUSE_LINES} GROUP BY status""",
}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def on_duckdb(query: str, source: str, output: str) -> Query:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    select = DUCKDB[query].replace("@input", literal(source))
    copy = f"COPY ({select}) TO {literal(output)} (FORMAT csv, DELIMITER '\t', HEADER false)"
    return lambda: connection.execute(copy)


def on_clickhouse(query: str, source: str, output: str) -> Query:
    from chdb.session import Session

    session = Session()
    session.query("SELECT 1")
    select = CLICKHOUSE[query].replace("@input", literal(source))
    return lambda: session.query(f"INSERT INTO FUNCTION file({literal(output)}, TSV) {select}")


def s3_options() -> dict[str, Any]:
    """Gives Polars the endpoint and the credentials, so that it looks nowhere else for them."""
    names = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
    options = {name.lower(): os.environ[name] for name in names} | {"aws_allow_http": "true"}
    return {"storage_options": options, "credential_provider": None}


def on_polars(query: str, source: str, output: str) -> Query:
    import polars as pl

    storage = s3_options() if source.startswith("s3:") else {}
    rows = pl.scan_ndjson(source) if query.startswith("json") else pl.scan_csv(source, **storage)
    hour, amount = pl.col("time").str.slice(11, 2), pl.col("amount").sum()
    plan = {
        "orders": rows.group_by("item", hour).agg(pl.len(), amount),
        "regions": rows.group_by("region").agg(amount),
        "customers": rows.group_by("customer").agg(amount),
        "distinct": rows.group_by("region").agg(pl.col("customer").n_unique()),
        "percentiles": rows.group_by("region").agg(
            pl.col("amount").quantile(share, "equiprobable").alias(str(share))
            for share in (0.5, 0.95)
        ),
    }[query.removeprefix("json-")]
    return lambda: plan.sink_csv(output, separator="\t", include_header=False, **storage)


def main() -> None:
    engine, name, source, output = sys.argv[1:]
    engines = {"DuckDB": on_duckdb, "ClickHouse": on_clickhouse, "Polars": on_polars}
    query = engines[engine](name, source, output)
    start = time.perf_counter()
    query()
    if not output.startswith("s3:"):
        with open(output, "rb") as written:
            os.fsync(written.fileno())
    print(time.perf_counter() - start, file=sys.stderr)


if __name__ == "__main__":
    main()
