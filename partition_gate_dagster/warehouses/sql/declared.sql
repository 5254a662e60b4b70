-- The manifest, with a default for each optional column that it lacks. A count that is not whole is no count.
select
    *,
    -- A line that has no totals hashes as it does in a feed that has none.
    int8xor({{ line_hash }}, coalesce(hashtextextended(nullif(jsonb_strip_nulls(totals), '{}')::text, 0), 0))
        as line_hash
from (
    select
        {{ batch }}::text collate "default" as batch_id,
        tenant_id::text collate "default" as tenant_id,
        business_date::date as business_date,
        case when {{ number('expected_row_count') }} % 1 = 0 then {{ number('expected_row_count') }}::bigint end
            as expected_row_count,
        {% if 'allow_empty' in columns %}allow_empty::text::boolean{% else %}expected_row_count::numeric = 0{% endif %}
            as allow_empty,
        {% if 'manifest_revision' in columns %}manifest_revision{% else %}'unversioned'{% endif %}::text
        collate "default" as manifest_revision,
        {% if 'manifest_owner' in columns %}manifest_owner{% else %}null{% endif %}::text as manifest_owner,
        {% if 'manifest_created_at' in columns %}manifest_created_at{% else %}null{% endif %}::timestamptz
            as manifest_created_at,
        {% if 'delivery_deadline' in columns %}delivery_deadline{% else %}null{% endif %}::timestamptz
            as delivery_deadline,
        nullif(jsonb_build_object(
            {% for name in totals %}
            {{ name }}, {{ number(name) }}::text{% if not loop.last %},{% endif %}
            {% endfor %}
        ), '{}') as totals
    from {{ relation }}
    where {{ kept }}{% if scope %} and ({{ scope }} or {{ batch }} is null){% endif %}

) as manifest
