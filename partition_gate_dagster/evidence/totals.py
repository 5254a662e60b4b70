"""Whether a control total matches. gate/rules/completeness.sql applies the same rule in a run."""

from decimal import Decimal

_FLOAT_DIGITS = 15


def totals_agree(declared: str, landed: str) -> bool:
    """Noise past the 15th digit of a floating-point sum is no mismatch, unless it amounts to half a cent."""
    one, other = Decimal(declared), Decimal(landed)
    if not (one.is_finite() and other.is_finite()):
        return False
    digits = max(len(text.replace("-", "").replace(".", "").strip("0")) for text in (declared, landed))
    is_noise = digits > _FLOAT_DIGITS and abs(one - other) < min(abs(one) * Decimal("5e-15"), Decimal("0.005"))
    return one == other or is_noise
