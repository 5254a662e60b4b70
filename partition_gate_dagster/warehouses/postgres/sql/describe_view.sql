select obj_description(to_regclass({{ view }}), 'pg_class');
