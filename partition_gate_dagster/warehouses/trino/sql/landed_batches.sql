select cast(batch as varchar) from (select distinct {{ batch }} as batch from {{ rows }} where {{ kept }})
