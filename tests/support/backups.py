"""Backups of the ledger and of the published tables, which can be restored apart."""

_TABLES = {
    "ledger": "schemaname = 'analytics_partition_gate'",
    "table": "schemaname = 'analytics' and tablename like 'published%%'",
}


def _tables(lab, what):
    """A partitioned table is copied through its parent."""
    is_child = "select relispartition from pg_class where oid = format('%I.%I', schemaname, tablename)::regclass"
    return lab.sql(f"select schemaname, tablename from pg_tables where {_TABLES[what]} and not ({is_child})")


def back_up(lab):
    copies = [
        f"create table backup.{name} as table {schema}.{name};" for w in _TABLES for schema, name in _tables(lab, w)
    ]
    lab.sql("drop schema if exists backup cascade; create schema backup;" + "".join(copies))


def restore(lab, what):
    """A table that was made after the backup is emptied."""
    saved, statements = lab.column("select tablename from pg_tables where schemaname = 'backup'"), []
    for schema, name in _tables(lab, what):
        statements.append(f"delete from {schema}.{name};")
        if name in saved:
            statements.append(f"insert into {schema}.{name} overriding system value table backup.{name};")
    lab.sql("set session_replication_role = replica;" + "".join(statements))
