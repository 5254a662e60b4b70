{{ key }} in (select line[1] from {{ listed }})
