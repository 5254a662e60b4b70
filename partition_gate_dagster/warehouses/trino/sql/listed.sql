select line from unnest(cast(json_parse({{ lines }}) as array (array(varchar)))) as listed (line)
