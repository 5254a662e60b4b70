alter table {{ table }} add column gate_is_new boolean default false;
alter table {{ table }} alter column gate_is_new set default true;
