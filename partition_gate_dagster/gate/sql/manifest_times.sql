select batch_id, least(max(manifest_created_at), now()) as created_at
from ({{ declared }}) as declared
where manifest_created_at is not null
group by batch_id;
