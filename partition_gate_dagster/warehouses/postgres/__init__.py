"""PostgreSQL as the warehouse. It is the ledger's own database, so a publication is one transaction."""
