select distinct batch_id from ({{ declared }}) as declared
where batch_id is not null and business_date between {{ first }} and {{ last }};
