"""A warehouse outside the ledger's database. All that does not depend on its SQL is here; engine.py names the rest."""
