-- Fails where no value of the one type can be read as the other.
select null::{{ type }}::{{ wanted }} where false;
