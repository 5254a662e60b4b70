{% if settings.landing_retention %}
business_date < statement_timestamp() - {{ settings.landing_retention }}
{% else %}
false
{% endif %}
