"""Where a feed's rows are: the interface, and each warehouse behind it."""
