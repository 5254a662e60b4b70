select count(*) from {{ relation }};
