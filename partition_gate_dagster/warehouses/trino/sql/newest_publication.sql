select max(_publication_id) from {{ published }}
where {{ around }} and {{ published_key }} = {{ key }}
