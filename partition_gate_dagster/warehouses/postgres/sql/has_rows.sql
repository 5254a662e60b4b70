select exists(select from {{ published }}) as has_rows;
