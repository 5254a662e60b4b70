-- Fails where the column's type cannot be grouped or hashed, as a key's must be. No row is read.
select hash_record_extended(row((
    select {{ column }} from {{ relation }} where false group by {{ column }}
)), 0);
