create table {{ child }} partition of {{ table }}
{% if span %}for values from ({{ span.start }}) to ({{ span.end }}){% else %}default{% endif %};

alter table {{ child }} owner to {{ owner | safe }}{% if row_security %}, enable row level security{% endif %};

-- Readers go through the table, so that its grants are the only ones.
{% for role in default_grantees %}
revoke all on {{ child }} from {{ role | safe }};
{% endfor %}
