"""A profile's values mean to the gate what they mean to dbt, and no error shows a password."""

import os
import subprocess
import sys

import pytest
import yaml

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.profile import read_profile

OUTPUT = {"type": "postgres", "host": "db", "port": "5432", "user": "gate", "dbname": "shop", "schema": "analytics"}


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Write a project whose profile has these lines of YAML for values."""
    monkeypatch.setenv("LOGIN", '{"user": "loader", "password": "hunter2"}')
    monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", "hunter2 {{ 007")
    (tmp_path / "dbt_project.yml").write_text("profile: shop")

    def write(**values):
        lines = "".join(f"      {key}: {value}\n" for key, value in (OUTPUT | values).items())
        (tmp_path / "profiles.yml").write_text(f"shop:\n  target: dev\n  outputs:\n    dev:\n{lines}")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("password", "'a{#b'"),
        ("password", "'a{%b'"),
        ("password", "'a{# gone #}b'"),
        ("password", "'007'"),
        ("password", "2024-01-02"),
        ("password", "|\n        on a line"),
        ("password", "\"{{ env_var('DBT_ENV_SECRET_PASSWORD') }}\""),
        ("password", "\"{{ env_var('NOWHERE') }}\""),
        ("password", "\"{{ fromjson(env_var('LOGIN')).password }}\""),
        ("user", "\"{{ fromyaml(env_var('LOGIN'))['user'] }}\""),
        ("user", "\"{{ modules.re.sub('[.]', '_', 'a.b') }}\""),
        ("user", "\"u_{{ local_md5('a')[:4] }}_{{ modules.datetime.date(2024, 1, 2).year }}\""),
        ("user", "\"{% if env_var('NOWHERE', '') %}a{% else %}{{ var('who', 'b') }}{% endif %}\""),
        ("port", "\"{{ env_var('NOWHERE', '6432') | as_number }}\""),
        ("port", "\"{{ env_var('NOWHERE', '6432') | int + 1 }}\""),
    ],
)
def test_a_value_is_what_dbt_makes_of_it(written, key, value):
    from dbt.config.renderer import ProfileRenderer
    from dbt_common.context import set_invocation_context

    folder = written(**{key: value})
    ours = read_profile(folder).parameters[key]
    set_invocation_context(os.environ)
    output = yaml.safe_load((folder / "profiles.yml").read_text())["shop"]["outputs"]["dev"]
    assert ours == ProfileRenderer({}).render_data(output)[key]


@pytest.mark.parametrize("unset", ["0", "\"{{ env_var('NOWHERE', '0') | as_number }}\""])
def test_what_dbt_takes_for_unset_does_not_reach_libpq(written, unset):
    parameters = read_profile(written(keepalives_idle=unset, sslmode="''", search_path="''")).parameters
    assert not {"keepalives_idle", "sslmode", "options"} & parameters.keys()


def test_dbt_is_imported_only_for_what_needs_it(written):
    script = "import sys; from partition_gate_dagster.project.project import Project\n"
    script += "assert Project(sys.argv[1]).profile.parameters['user'] == 'dev_a' and 'dbt' not in sys.modules"
    folder = written(user="\"dev_{{ env_var('NOWHERE', 'A') | lower }}\"")
    subprocess.run([sys.executable, "-c", script, folder], check=True)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"type": "snowflake"}, "not `snowflake`"),
        ({"host": "\"{{ env_var('NOWHERE') }}\""}, "the environment variable NOWHERE is not set"),
        ({"port": "\"{{ '5432' + 1 }}\""}, "the Jinja in `port` cannot be evaluated. .*can only concatenate"),
        ({"user": ""}, "lacks user"),
        ({"password": "83749201"}, "must be text"),
        ({"password": "\"{{ env_var('NOWHERE', '83749201') | int }}\""}, "must be text"),
        ({"password": "'{{hunter2}}'"}, "must be text"),
        ({"password": "[hunter2]"}, "must be text"),
        ({"password": "{hunter2}"}, "must be text"),
        ({"password": "[hunter2"}, "is not valid YAML"),
        ({"password": "!hunter2"}, "line 11 is not valid YAML"),
        ({"password": "*hunter2"}, "line 11 is not valid YAML"),
        ({"password": "!!int hunter2"}, "is not valid YAML"),
        ({"password": "!!bool hunter2"}, "is not valid YAML"),
        ({"password": "2024-13-45"}, "is not valid YAML"),
        ({"pass": "'{% hunter2'"}, "Name it `password`"),
        ({"host": "postgresql://gate:hunter2@db/shop"}, "`host` holds a URL or a password"),
        ({"user": "gate\n        password:hunter2"}, "`user` holds a URL or a password"),
    ],
)
def test_a_wrong_profile_is_named_and_no_password_is_shown(written, values, said):
    folder = written(**values)
    with pytest.raises(UsageError, match=said) as refused:
        read_profile(folder)
    assert not any(secret in str(refused.value) for secret in ("hunter2", "83749201", "2024-13"))


def test_a_mistyped_target_is_named(written):
    with pytest.raises(UsageError, match=r"has no target `deb`\. Did you mean `dev`\?"):
        read_profile(written(), "deb")
