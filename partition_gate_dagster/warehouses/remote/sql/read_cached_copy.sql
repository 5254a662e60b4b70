select types, lines from {{ ledger }}.cached_copy
where name = {{ name }} and version = {{ version }};
