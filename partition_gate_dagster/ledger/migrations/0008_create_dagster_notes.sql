-- The present: what a Dagster instance was last told about each business date of a feed. No decision rests on it.
create table {{ ledger }}.dagster_day (
    feed text not null,
    -- The instance, and the asset under which it shows the feed.
    shown_in text not null,
    business_date date not null,
    version text not null,
    partitions jsonb not null,
    judged_count int not null,
    failing_count int not null,
    primary key (feed, shown_in, business_date)
);

-- The present: the Dagster steps that are at work. A row whose step holds no lock is that of a worker that died.
create table {{ ledger }}.dagster_step (
    instance_id text not null,
    run_id text not null,
    work text not null,
    primary key (instance_id, work, run_id)
);
