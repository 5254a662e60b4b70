true
{% if scope.tenants %}
and tenant_id = any({{ scope.tenants }}::text[])
{% endif %}
{% if scope.first %}
and business_date >= {{ scope.first }}
{% endif %}
{% if scope.last %}
and business_date <= {{ scope.last }}
{% endif %}
