"""`engines.py ENGINE QUERY INPUT OUTPUT` runs one query, and prints its seconds last on stderr.

It runs in the peers' own environment. The clock starts once the engine is loaded and warm.
"""

import sys
import time
from collections.abc import Callable

Query = Callable[[], object]

DUCKDB_TEXT = "header = false, auto_detect = false, quote = '', escape = '', delim = '\t'"
DUCKDB_LINES = f"read_csv(@input, {DUCKDB_TEXT}, columns = {{line: 'VARCHAR'}})"
DUCKDB_PAIRS = f"read_csv(@input, {DUCKDB_TEXT}, columns = {{k: 'VARCHAR', v: 'VARCHAR'}})"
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
    # Splitting at spaces outside quotes is as fast as a substring search; a regex is slower.
    "accesslog": r"""SELECT status, count(*)
        FROM read_csv(@input, header = false, auto_detect = false, delim = ' ', quote = '"',
            escape = '\', columns = {host: 'VARCHAR', ident: 'VARCHAR', name: 'VARCHAR',
            time: 'VARCHAR', zone: 'VARCHAR', request: 'VARCHAR', status: 'VARCHAR',
            size: 'VARCHAR', referrer: 'VARCHAR', agent: 'VARCHAR'})
        GROUP BY ALL""",
    "regions": "SELECT region, sum(amount) FROM read_csv(@input) GROUP BY ALL",
    "customers": "SELECT customer, sum(amount) FROM read_csv(@input) GROUP BY ALL",
    "stats": f"""SELECT k, count(*), min(v), max(v), avg(v), coalesce(stddev_samp(v), 0)
        FROM read_csv(@input, {DUCKDB_TEXT}, columns = {{k: 'VARCHAR', v: 'DOUBLE'}}) GROUP BY k""",
    "json-regions": "SELECT region, sum(amount) FROM read_ndjson(@input) GROUP BY ALL",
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


def on_polars(query: str, source: str, output: str) -> Query:
    import polars as pl

    rows = pl.scan_ndjson(source) if query.startswith("json") else pl.scan_csv(source)
    hour, amount = pl.col("time").str.slice(11, 2), pl.col("amount").sum()
    plan = {
        "orders": rows.group_by("item", hour).agg(pl.len(), amount),
        "regions": rows.group_by("region").agg(amount),
        "customers": rows.group_by("customer").agg(amount),
    }[query.removeprefix("json-")]
    return lambda: plan.sink_csv(output, separator="\t", include_header=False)


def main() -> None:
    engine, *arguments = sys.argv[1:]
    engines = {"DuckDB": on_duckdb, "ClickHouse": on_clickhouse, "Polars": on_polars}
    query = engines[engine](*arguments)
    start = time.perf_counter()
    query()
    print(time.perf_counter() - start, file=sys.stderr)


if __name__ == "__main__":
    main()
