create schema airports;

create table airports.weather (
    origin text,
    year int,
    month int,
    day int,
    hour int,
    temp double precision,
    dewp double precision,
    humid double precision,
    wind_dir double precision,
    wind_speed double precision,
    wind_gust double precision,
    precip double precision,
    pressure double precision,
    visib double precision,
    time_hour timestamptz,
    loaded_at timestamptz default now()
);
