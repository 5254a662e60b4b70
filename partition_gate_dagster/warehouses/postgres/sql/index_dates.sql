-- Built after the first load, which is cheaper than maintaining it through that load.
create index on {{ published }} (_gate_business_date);
