"""Reads producers' manifest files, and records their completions."""
