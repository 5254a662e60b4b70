{# Whether `due_every` has run out since `newest`. It does not run on days off, which are the session zone's. #}
(
    select coalesce(sum(least(day + interval '1 day', now()) - greatest(day, {{ newest }})), '0')
    from generate_series(
        date_trunc('day', greatest({{ newest }}, now() - interval '2 years' - 7 * {{ settings.due_every }})),
        now(),
        interval '1 day'
    ) as day
    where not array[to_char(day, 'dy'), to_char(day, 'YYYY-MM-DD')] && {{ settings.days_off }}::text[]
) > {{ settings.due_every }}
