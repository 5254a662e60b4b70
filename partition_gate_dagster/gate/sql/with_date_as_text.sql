select *, business_date::text as business_date from ({{ rows }}) as partitions;
