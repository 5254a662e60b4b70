select batch_id from ({{ declared }}) as declared
union
select batch_id from ({{ landed }}) as landed;
