"""A message reaches each kind of service, and a tenant's name stays text there."""

from datetime import timedelta

import apprise
import pytest

from partition_gate_dagster.alerts import delivery
from partition_gate_dagster.alerts.delivery import deliver, is_retired_teams_url
from partition_gate_dagster.alerts.destinations import Destination, configured, route
from partition_gate_dagster.alerts.messages import Message
from partition_gate_dagster.alerts.retries import Failures
from tests.support.inboxes import mailbox, webhooks
from tests.support.programs import free_port

MESSAGE = Message("failure", "events: 1 batch is held", "Zoë <!channel> <at>all</at> [pay](here)\nsecond line")


def send(url, message=MESSAGE):
    return deliver(Destination("PARTITION_GATE_ALERTS", url), message)


def test_a_plain_webhook_is_called_at_exactly_its_url():
    with webhooks() as inbox:
        assert send(f"http://{inbox.address}/hooks/Ab_1/?token=a%2Bb&format=x") is None
    [(path, payload)] = inbox.take()
    assert path == "/hooks/Ab_1/?token=a%2Bb&format=x"
    assert (payload["title"], payload["message"], payload["type"]) == (MESSAGE.title, MESSAGE.body, "failure")


def test_email_is_plain_text():
    with mailbox() as (port, mail):
        assert send(f"mailto://127.0.0.1:{port}?from=gate@example.com&to=billing@example.com") is None
    [received] = mail
    assert (received["To"], received["Subject"]) == ("billing@example.com", MESSAGE.title)
    assert received.get_content_type() == "text/plain"
    assert received.get_content().splitlines() == MESSAGE.body.splitlines()


def test_mail_on_the_port_for_implicit_tls_needs_no_mode(tmp_path, monkeypatch):
    with mailbox(certificate_in=tmp_path) as (port, mail):
        # Only root may listen on 465.
        monkeypatch.setattr(delivery, "_IMPLICIT_TLS_PORT", port)
        assert send(f"mailtos://127.0.0.1:{port}?from=gate@example.com&to=billing@example.com&verify=no") is None
    assert [received["Subject"] for received in mail] == [MESSAGE.title]


@pytest.mark.parametrize(
    ("shorter", "ending"), [(("b" * 1990, "c" * 1500, "d" * 1000), "c" * 1500), ((), "a" * 1500)], ids=["fewer", "cut"]
)
def test_a_message_fits_discords_limit(monkeypatch, shorter, ending):
    with webhooks() as inbox:
        plugin = type(apprise.Apprise.instantiate("discord://1/token"))
        monkeypatch.setattr(plugin, "notify_url", f"http://{inbox.address}/api")
        assert apprise.Apprise.instantiate("discord://1/token").notify_url.startswith("http://127.0.0.1:")
        assert send("discord://1/token", Message("failure", "10 batches are held", "a" * 2137, shorter)) is None
    [(_, payload)] = inbox.take()
    assert len(payload["content"]) <= 2000
    assert payload["content"].startswith("10 batches are held") and payload["content"].endswith(ending)


def test_a_retired_teams_connector_gets_a_hint():
    assert "give the workflow's URL" in send("msteams://team/a/b/c")
    assert is_retired_teams_url("https://example.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d")
    assert is_retired_teams_url("https://outlook.office.com/webhook/a@b/IncomingWebhook/c/d")
    assert not is_retired_teams_url("https://prod-1.westus.logic.azure.com:443/workflows/a/triggers/manual")
    assert not is_retired_teams_url("https://example.com/webhook?from=example.webhook.office.com/webhook")


def test_slack_is_given_no_mention(monkeypatch):
    with webhooks() as inbox:
        # A Slack URL names no host, so every address that the plugin knows is turned to the inbox.
        plugin = type(apprise.Apprise.instantiate("slack://T1/B2/c3"))
        for address in ("webhook_url", "webhook_gov_url", "workflow_url", "workflow_trigger_url", "api_url"):
            monkeypatch.setattr(plugin, address, f"http://{inbox.address}/services")
        assert apprise.Apprise.instantiate("slack://T1/B2/c3").webhook_url.startswith("http://127.0.0.1:")
        assert send("slack://T1/B2/c3") is None
    [(path, payload)] = inbox.take()
    assert path == "/services/T1/B2/c3"
    assert "Zoë &lt;!channel&gt;" in payload["attachments"][0]["text"]


def test_teams_is_given_no_mention_and_no_link(tmp_path):
    with webhooks(certificate_in=tmp_path) as inbox, pytest.warns(match="Unverified HTTPS"):
        assert send(f"workflows://{inbox.address}/workflow1/signature2?verify=no") is None
    [(_, payload)] = inbox.take()
    card = payload["attachments"][0]["content"]
    assert "entities" not in card["msteams"]
    assert "[pay](here)" not in card["body"][-1]["text"]
    assert "second line" in card["body"][-1]["text"]


def test_a_server_that_is_down_is_a_failure():
    assert send(f"http://127.0.0.1:{free_port()}/hook") == "it could not be reached, or refused the message"


@pytest.mark.parametrize(
    ("endings", "chosen"),
    [
        (["_EQUIPE_FACTURATION", "_EDI_EXAMPLE_COM", "_PRODUCER", ""], ["_EQUIPE_FACTURATION", "_EDI_EXAMPLE_COM"]),
        (["_PRODUCER", "_ON_CALL", ""], ["_PRODUCER"]),
        (["_ON_CALL", "_OPERATOR", ""], ["_ON_CALL"]),
        (["_OPERATOR", ""], ["_OPERATOR"]),
        (["_CONSUMER", ""], [""]),
        (["_CONSUMER"], []),
    ],
)
def test_the_most_particular_variable_is_used(monkeypatch, endings, chosen):
    for ending in endings:
        monkeypatch.setenv(f"PARTITION_GATE_ALERTS{ending}", f"unsent://{ending}")
    owners = {"producer": ["Équipe facturation", "edi@example.com"], "operator": ["on-call"]}
    found = route("producer", owners, configured())
    assert [destination.name.removeprefix("PARTITION_GATE_ALERTS") for destination in found] == chosen


def test_one_url_in_two_variables_is_one_destination_and_is_never_shown(monkeypatch):
    monkeypatch.setenv("PARTITION_GATE_ALERTS_PRODUCER", "unsent://secret")
    monkeypatch.setenv("PARTITION_GATE_ALERTS_CONSUMER", " unsent://secret\n")
    assert route("producer", {}, configured()) == route("consumer", {}, configured())
    assert "secret" not in repr(configured())


@pytest.mark.parametrize(
    ("attempts", "minutes", "due"),
    [(2, 0, True), (3, 0.9, False), (3, 1, True), (13, 1000, False), (13, 1024, True), (14, 10**6, False)],
)
def test_attempts_wait_twice_as_long_each_time_and_end(attempts, minutes, due):
    assert Failures(attempts, "down", timedelta(minutes=minutes)).is_due is due
