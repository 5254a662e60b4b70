import pytest

pytest.register_assert_rewrite("tests.adapters.scenarios", "tests.adapters.warehouse")
