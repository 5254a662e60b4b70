select {{ total | identifier }} from staged_manifest
where {{ total | identifier }} <> {{ total | identifier }}::{{ type }}::text::numeric limit 1;
