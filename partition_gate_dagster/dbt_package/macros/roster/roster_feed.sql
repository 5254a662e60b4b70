{#
    Checks the settings of each feed whose manifest this model is. Returns their `timezone`, and whether any of them
    `has_completions`.
#}
{% macro roster_feed(rows_from, min_rows, period) %}
    {% set zones, completions = [], [] %}
    {% for source in graph.sources.values() %}
        {% set meta = dict(source.meta, **(source.config.meta or {})) %}
        {% set feed = meta.get('partition_gate') or {} %}
        {% if 'partition_gate' in meta and feed.get('manifest', 'expected_partitions') == model.name %}
            {% do zones.append(feed.get('timezone', 'UTC')) %}
            {% do completions.append(feed.get('completions', 'delivery_completion')) %}
            {% set parents = model.depends_on.nodes %}
            {% if source.unique_id in parents %}
                {{ exceptions.raise_compiler_error('A manifest cannot come from the landed rows of ' ~ source.name ~ '.') }}
            {% elif min_rows is not none and feed.get('counts') != 'at_least' %}
                {{ exceptions.raise_compiler_error('With min_rows, feed ' ~ source.name ~ ' needs `counts: at_least`.') }}
            {% elif period == 'hour' and (feed.get('overlap') != 'append' or feed.get('batch', 'batch_id') is none) %}
                {{ exceptions.raise_compiler_error(
                    "With period='hour', feed " ~ source.name ~ ' needs `overlap: append`, and a `batch` that names '
                    ~ 'the hour, such as to_char(sold_at, \'YYYY-MM-DD"T"HH24\').'
                ) }}
            {% elif rows_from is not none and (
                feed.get('revisions') != 'latest' or feed.get('require_completion') != 'all'
                or ('.' ~ feed.get('completions', 'delivery_completion') ~ ' ') not in parents | join(' ') ~ ' '
                or 'manifest_revision' in adapter.get_columns_in_relation(rows_from) | map(attribute='name')
            ) %}
                {{ exceptions.raise_compiler_error(
                    'With rows_from, feed ' ~ source.name ~ ' needs `revisions: latest`, `require_completion: all`, '
                    ~ 'and that same table, with no manifest_revision column, as its `completions`.'
                ) }}
            {% endif %}
        {% endif %}
    {% endfor %}
    {% if zones | unique | list | length != 1 %}
        {{ exceptions.raise_compiler_error(
            model.name ~ ' must be the `manifest` of a feed, or of feeds in one timezone.'
        ) }}
    {% endif %}
    {{ return({'timezone': zones[0], 'has_completions': completions | select | list | length > 0}) }}
{% endmacro %}
