select * from {{ seed }};
