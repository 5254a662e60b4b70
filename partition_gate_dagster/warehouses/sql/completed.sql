-- The completions. A column that is absent turns its rule off; a NULL in one that is there breaks it.
select
    *,
    {{ states_revision }} as states_revision,
    {{ 'declared_row_count' in columns }} as states_count,
    {{ line_hash }} as line_hash
from (
    select
        {{ batch }}::text collate "default" as batch_id,
        tenant_id::text collate "default" as tenant_id,
        business_date::date as business_date,
        {% if 'manifest_revision' in columns %}manifest_revision{% else %}null{% endif %}::text
        collate "default" as manifest_revision,
        {% if 'producer_complete' in columns %}producer_complete::text::boolean{% else %}true{% endif %}
            as producer_complete,
        {% if 'declared_row_count' in columns %}
        case when {{ number('declared_row_count') }} % 1 = 0 then {{ number('declared_row_count') }}::bigint end
        {% else %}
        null::bigint
        {% endif %}
            as declared_row_count,
        completed_at::timestamptz as completed_at
    from {{ relation }}
    where {{ kept }}{% if scope %} and {{ scope }}{% endif %}

) as completions
