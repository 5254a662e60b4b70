set transaction read only;

-- The planner cannot know how few rows the missing dates select, and would scan for them without its workers.
set local parallel_tuple_cost = 0;

-- Small hash batches stay in the processor's cache, and are quicker than one large one.
set local work_mem = '4MB';
set local hash_mem_multiplier = 1;
