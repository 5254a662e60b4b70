select parse_ident({{ name }}) as parts;
