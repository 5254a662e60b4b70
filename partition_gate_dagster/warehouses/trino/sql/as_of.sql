{# A table that has no snapshot yet is pinned as empty. #}
{% if snapshot %}
{{ table }} for version as of bigint '{{ snapshot }}'
{% else %}
(select * from {{ table }} where false)
{% endif %}
