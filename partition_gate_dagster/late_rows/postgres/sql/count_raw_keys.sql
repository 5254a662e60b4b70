-- How many keys the raw table has on each of `dates`. `undated` adds the rows with no event time.
-- `span` is two times that enclose the dates. They are literals, because a cast from a date would run for every row.
set local work_mem = '64MB';

with
{% include 'late_rows/postgres/delivered.sql' %},

-- Sorting 64-bit hashes takes half the time of sorting keys. No verdict rests on this count.
keys as (
    select event_at::date as date, hash_record_extended(row({{ pair.aliases }}), 0) as key
    from delivered
    where {{ undated }} and event_at is null
    {% if dates %}
        or event_at between {{ span[0] }} and {{ span[1] }}
        and event_at::date = any({{ dates }}::date[])
    {% endif %}
    order by 1
)

select date::text, count(distinct key) as raw_rows from keys group by keys.date;
