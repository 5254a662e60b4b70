select to_regclass({{ name }})::text as relation;
