"""What a named person does to a feed."""
