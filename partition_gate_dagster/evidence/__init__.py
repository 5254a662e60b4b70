"""The evidence bundle: writing, sealing and verifying it."""
