"""A lab whose tables are Iceberg's.

The lab's PostgreSQL plays the producer's own system, so a scenario is written once for both warehouses, and `ship`
loads what it holds into the lake. The ledger is in another database, where the gate cannot see those tables.
"""

import json
from contextlib import closing, contextmanager

import psycopg2
import requests
import trino

from partition_gate_dagster.demo.local_trino import CATALOG
from partition_gate_dagster.warehouses.trino.sql_text import literal
from tests.support.lab import Lab, feed_table
from tests.support.programs import eventually

PROFILE = """
my_project:
  target: lake
  outputs:
    lake:
      type: trino
      host: "{{ env_var('TRINO_HOST') }}"
      port: "{{ env_var('TRINO_PORT') | as_number }}"
      user: gate
      catalog: lake
      schema: analytics
      threads: 4
    ledger: &postgres
      type: postgres
      host: "{{ env_var('PGHOST') }}"
      port: "{{ env_var('PGPORT') | as_number }}"
      user: "{{ env_var('PGUSER') }}"
      password: "{{ env_var('PGPASSWORD') }}"
      dbname: ledger
      schema: public
    producer: {<<: *postgres, dbname: lab, schema: analytics}
"""
TABLES = ("source_events", "expected_partitions", "delivery_completion")
_TYPES = {"text": "varchar", "numeric": "decimal(18,2)", "timestamp with time zone": "timestamp(6) with time zone"}
_INFINITE = {"infinity": "9999-01-01 00:00:00", "-infinity": "0001-01-02 00:00:00"}


def lake_table(name="source_events", **settings):
    return feed_table(name, **{"ledger_target": "ledger", **settings})


class Lake(Lab):
    def __init__(self, directory, cluster):
        super().__init__(directory)
        self.cluster, self._shipped = cluster, {}
        for schema in ("landing", "analytics"):
            self.trino(f"drop schema if exists {schema} cascade")
        self.trino("create schema landing")
        self.ledger("drop schema if exists lake_analytics_partition_gate cascade")
        self.write("profiles.yml", PROFILE)
        self.declare()
        self.forget_queries()

    def declare(self, *tables, **settings):
        super().declare(*(tables or [lake_table(**settings)]))

    def trino(self, *statements):
        """Run them in one session, and return the last one's rows."""
        with closing(trino.dbapi.Connection("127.0.0.1", self.cluster.port, "tester", catalog=CATALOG)) as connection:
            results = [connection.cursor().execute(statement).fetchall() for statement in statements]
            return [tuple(row) for row in results[-1]]

    @contextmanager
    def refusing_drops(self):
        """The gate's user can still read and change its scratch tables, but can neither drop nor create one."""
        self.trino("create table if not exists analytics.gate_canary (x int)")

        def may_own():
            with closing(trino.dbapi.Connection("127.0.0.1", self.cluster.port, "gate", catalog=CATALOG)) as connection:
                try:
                    connection.cursor().execute("comment on table analytics.gate_canary is 'x'").fetchall()
                except trino.exceptions.TrinoUserError:
                    return False
                return True

        self.cluster.set_table_rules({"user": "gate", "table": "gate_.*", "privileges": ["SELECT", "INSERT", "DELETE"]})
        try:
            eventually(lambda: not may_own(), "the rule")
            yield
        finally:
            self.cluster.set_table_rules()
            eventually(may_own, "the rule's end")
            self.trino("drop table analytics.gate_canary")

    def forget_queries(self):
        [(self._since,)] = self.trino("select max(query_id) from system.runtime.queries")

    def queries(self, holding=""):
        """Return the text of each query that the gate has sent since `forget_queries`, by its id."""
        sent = (
            f"select query_id, query from system.runtime.queries where \"user\" = 'gate' and query_id > '{self._since}'"
        )
        return {query_id: text for query_id, text in sorted(self.trino(sent)) if holding in text}

    def ledger(self, statement):
        options = "-c search_path=lake_analytics_partition_gate"
        with closing(psycopg2.connect(dbname="ledger", options=options)) as connection, connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def ship(self, *tables):
        """Make each table of the lake hold what the producer's does, in one commit, if it does not yet."""
        for table in tables or TABLES:
            columns = self.sql(
                "select column_name, data_type from information_schema.columns"
                " where table_schema = 'landing' and table_name = %s order by ordinal_position",
                table,
            )
            rows = self.sql(f"select {', '.join(f'{name}::text' for name, _ in columns)} from {table}")
            if self._shipped.get(table) != (columns, rows):
                lines = literal(json.dumps([[_INFINITE.get(value, value) for value in row] for row in rows]))
                values = [
                    f"cast(line[{n}] as {_TYPES.get(kind, kind)}) {name}" for n, (name, kind) in enumerate(columns, 1)
                ]
                self.trino(
                    f"create or replace table landing.{table} as select {', '.join(values)}"
                    f" from unnest(cast(json_parse({lines}) as array(array(varchar)))) as lines (line)"
                )
                self._shipped[table] = (columns, rows)

    def published(self, columns="record_id, amount"):
        return sorted(self.trino(f"select {columns} from analytics.published_batch"), key=str)

    def landed(self, columns="record_id, amount", where="true"):
        return sorted(self.trino(f"select {columns} from landing.source_events where {where}"), key=str)

    def states(self, batch):
        status = f"select tenant_id, state from analytics.published_batch_status where batch_id = {literal(batch)}"
        return dict(self.trino(status))

    def snapshots(self, table):
        schema, name = table.split(".")
        return [
            one for (one,) in self.trino(f'select snapshot_id from {schema}."{name}$snapshots" order by committed_at')
        ]

    def assert_the_ledger_agrees(self):
        in_table = self.trino(
            "select batch_id, tenant_id, count(*), min(_publication_id) from analytics.published_batch group by 1, 2"
        )
        recorded = (
            "select batch_id, tenant_id, published_row_count, publication_id from {} where published_row_count > 0"
        )
        assert sorted(in_table) == sorted(self.ledger(recorded.format("partition_status")))
        assert sorted(in_table) == sorted(self.trino(recorded.format("analytics.published_batch_status")))
        assert self.ledger("select * from intent") == []

    def rows_read(self, table):
        """Return Trino's count of the rows read from files, for each of the gate's recent queries on that table."""
        read = []
        for query_id in self.queries(table):
            address = f"http://127.0.0.1:{self.cluster.port}/v1/query/{query_id}"
            query = requests.get(address, headers={"X-Trino-User": "gate"}, timeout=60).json()
            if table in {one["table"] for one in query["inputs"]}:
                read.append(query["queryStats"]["physicalInputPositions"])
        return read
