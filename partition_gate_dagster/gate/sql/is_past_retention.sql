{# Whether `business_date` is older than `landing_retention` at `clock`. #}
{% if settings.landing_retention %}
(business_date < ({{ clock }} - {{ settings.landing_retention }}) at time zone {{ settings.timezone }}) is true
{% else %}
false
{% endif %}
