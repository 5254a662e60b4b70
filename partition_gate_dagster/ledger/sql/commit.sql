commit;
reset lock_timeout;
