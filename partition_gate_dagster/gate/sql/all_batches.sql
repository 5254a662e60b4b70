-- Every batch that is declared or has landed. No value but the batch's id is read.
select batch_id from ({{ declared }}) as declared
where batch_id is not null
union
select batch_id from ({{ landed }}) as landed
where batch_id is not null;
