select min(business_date) from ({{ landed }}) as landed
where business_date >= {{ since }};
