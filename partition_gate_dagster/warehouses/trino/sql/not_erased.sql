coalesce(to_hex(sha256(to_utf8(cast({{ tenant }} as varchar)))) not in ({{ digests }}), true)
