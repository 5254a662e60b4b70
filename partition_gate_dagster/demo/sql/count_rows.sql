select coalesce(sum(row_count), 0)::bigint as row_count from ({{ holdings }}) as held;
