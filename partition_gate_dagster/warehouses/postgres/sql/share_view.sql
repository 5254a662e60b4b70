{% if reads_table %}
grant select on {{ view }} to {{ role | identifier }};
insert into {{ ledger }}.view_grant (view_name, role) values ({{ view.text }}, {{ role }}) on conflict do nothing;
{% else %}
revoke select on {{ view }} from {{ role | identifier }};
delete from {{ ledger }}.view_grant
where view_name = {{ view.text }} and role = {{ role }};
{% endif %}
