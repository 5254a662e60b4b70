copy staged_manifest from stdin with (format csv);
