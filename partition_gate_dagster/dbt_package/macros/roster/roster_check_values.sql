{# Maps each column of a ref or source to its type. A list has none, and nor has a table that is not built yet. #}
{% macro roster_columns(relation) %}
    {% set types = {} %}
    {% set is_table = relation.identifier is defined and not relation.is_cte %}
    {% for column in (adapter.get_columns_in_relation(relation) if is_table else []) %}
        {% do types.update({column.name: column.dtype | lower}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{# Refuses a date or a time zone that the warehouse could misread. PostgreSQL takes the text 11/3/26 for 2011-03-26. #}
{% macro roster_check_values(options) %}
    {% set dates = [('first_date', [options.first_date]), ('last_date', [options.last_date])] %}
    {% if options.holidays and options.holidays.identifier is undefined %}
        {% do dates.append(('holidays', [options.holidays] if options.holidays is string else options.holidays)) %}
    {% endif %}
    {% for relation, types, name in [
        (options.roster, options.roster_columns, 'active_from'),
        (options.roster, options.roster_columns, 'active_to'),
        (options.holidays, options.holiday_columns, 'business_date'),
    ] if name in types and not types[name].startswith(('date', 'timestamp')) %}
        {% do dates.append((relation.identifier ~ '.' ~ name, partition_gate.roster_values(relation, name))) %}
    {% endfor %}
    {# The year comes first, or the month is a word and the year has four digits. #}
    {% set clear = '\\s*(\\d{4}|(?=.*[A-Za-z]{3}).*\\b\\d{4}\\b|today$|yesterday$|-?infinity$)' %}
    {% for place, values in dates %}
        {% for value in values if value is not none and not modules.re.match(clear, value | string) %}
            {{ exceptions.raise_compiler_error(
                place ~ ' has `' ~ value ~ '`, which is not a clear date. Write every date as YYYY-MM-DD.'
            ) }}
        {% endfor %}
    {% endfor %}

    {% set name = options.zone_column %}
    {% if name is not none and options.roster_columns %}
        {% if name not in options.roster_columns %}
            {{ exceptions.raise_compiler_error(
                'timezone names a column of the roster, and ' ~ options.roster.identifier ~ ' has no `' ~ name ~ '`.'
            ) }}
        {% endif %}
        {# PostgreSQL would accept UTC+2, and take it for two hours behind. #}
        {% set zones = partition_gate.roster_values(options.roster, name) %}
        {% for zone in zones if zone not in modules.pytz.all_timezones_set %}
            {{ exceptions.raise_compiler_error(
                options.roster.identifier ~ '.' ~ name ~ ' has `' ~ zone ~ '`, which is not a time zone. '
                ~ 'Give a name such as Europe/Berlin.'
            ) }}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro roster_values(relation, name) %}
    {% set column = adapter.quote(name) %}
    {% set query %}
        select distinct cast({{ column }} as varchar) from {{ relation }} as roster
        where {{ column }} is not null order by 1
    {% endset %}
    {{ return(run_query(query).columns[0].values()) }}
{% endmacro %}
