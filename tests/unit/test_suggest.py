"""A spelling is suggested only if it is near."""

import pytest

from partition_gate_dagster.errors import suggest

CHOICES = ["expected_row_count", "tenant_id", "manifest_revision", "Europe/Paris", "dev", "landing.events"]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("tenatn_id", "tenant_id"),
        ("TENANT_ID", "tenant_id"),
        ("expected", "expected_row_count"),
        ("revision", "manifest_revision"),
        ("paris", "Europe/Paris"),
        ("deb", "dev"),
    ],
)
def test_a_near_spelling_is_suggested(word, meant):
    assert suggest(word, CHOICES).startswith(f"Did you mean `{meant}`?")


@pytest.mark.parametrize("word", ["control_total", "store_id", "prod", "landing.orders", ""])
def test_another_word_gets_only_the_choices(word):
    assert suggest(word, CHOICES) == f"Valid: {', '.join(sorted(CHOICES))}."
