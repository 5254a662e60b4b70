-- One JSON object a line. JSON never holds these two control characters bare, so CSV mode changes nothing.
copy (
    select to_jsonb(exported) || jsonb_build_object('gate_run_id', {{ gate_run_id }}::text)
    from ({{ query }}) as exported
) to stdout with (format csv, quote e'\x01', delimiter e'\x02');
