insert into {{ ledger }}.cached_copy (name, version, types, lines)
values ({{ name }}, {{ version }}, {{ types }}, decode({{ lines }}, 'hex'))
on conflict (name) do update set version = excluded.version, types = excluded.types, lines = excluded.lines;
