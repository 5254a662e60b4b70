rollback;
reset lock_timeout;
