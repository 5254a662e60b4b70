-- Whether an index could serve, not whether the table is yet large enough to need one.
set local enable_seqscan = off;

explain select from {{ relation }} where {{ scope }};
