import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from cropline.addresses import AddressGuard, parse_url
from cropline.errors import BadInput
from cropline.jobs.backend import Backend
from cropline.settings import Settings
from cropline.store import keys, tenants
from cropline_migrations.upgrade import upgrade
from cropline_worker.webhooks import WebhookSender
from tests.support.calls import execute, problem, submit, summary
from tests.support.servers import LOOPBACK, wait_until

HOOKS = parse_url("https://hooks.example")


@pytest.fixture
def receiver():
    """Records calls. /moved first answers with a redirect, and /stuck never answers."""
    calls, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            first = all(path != self.path for path, _, _ in calls)
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            calls.append((self.path, dict(self.headers), body))
            if self.path == "/stuck":
                done.wait()
            self.send_response(307 if self.path == "/moved" and first else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://{LOOPBACK}:{server.server_port}", calls
        done.set()
        server.shutdown()


def test_calls_are_signed_retried_and_never_redirected(service, receiver):
    url, calls = receiver
    subscriber = {
        "successUri": f"{url}/moved",
        "failedUri": f"{url}/no",
        "inProgressUri": f"{url}/go",
    }
    job = submit(service.http, "echo", envelope={"subscriber": subscriber})
    wait_until(lambda: len(calls) == 3)
    assert sorted(path for path, _, _ in calls) == ["/go", "/moved", "/moved"]
    tries = [(headers, body) for path, headers, body in calls if path == "/moved"]
    assert tries[0][0]["webhook-id"] == tries[1][0]["webhook-id"]
    with service.database.connect() as connection:
        secret = tenants.named(connection, "default").webhook_secret
    sent = Webhook(secret).verify(tries[1][1], tries[1][0])
    assert (sent["jobID"], sent["status"]) == (job, "successful")
    assert sent["results"] == service.http.get(f"/jobs/{job}/results").json()


def test_a_rotated_secret_signs_beside_the_new_one_for_a_while(service, receiver):
    url, calls = receiver
    http = service.http_with(keys.create_key(service.database, "rotating")[1])

    def secret(*words):
        return service.command("keys", "webhook-secret", "--tenant=rotating", *words).stdout.strip()

    def call():
        calls.clear()
        submit(http, "echo", envelope={"subscriber": {"successUri": url}})
        _, headers, body = wait_until(lambda: calls)[0]
        return body, headers

    first, second = secret(), secret("--rotate")
    sent = call()
    assert first != second and Webhook(first).verify(*sent) == Webhook(second).verify(*sent)
    assert secret("--overlap-hours=0") == second
    with pytest.raises(WebhookVerificationError):
        Webhook(first).verify(*call())
    third, sent = secret("--rotate", "--overlap-hours=0"), call()
    assert Webhook(third).verify(*sent)
    with pytest.raises(WebhookVerificationError):
        Webhook(second).verify(*sent)


def test_a_stuck_receiver_holds_up_no_job_and_no_other_tenant(service, http, receiver):
    url, calls = receiver
    for _ in range(10):
        summary(http, submit(http, "echo", envelope={"subscriber": {"successUri": f"{url}/stuck"}}))
    submit(service.http, fault="refuse", envelope={"subscriber": {"failedUri": f"{url}/no"}})
    body = wait_until(lambda: [body for path, _, body in calls if path == "/no"])[0]
    assert json.loads(body)["problem"]["detail"] == "Row 3 is wrong."


@pytest.mark.parametrize(
    "address", ["http://127.0.0.2/x", "file:///x", "http://", "http://a:99999", "http://a:-1"]
)
def test_a_subscriber_that_may_not_be_called_is_refused_at_once(http, address):
    problem(
        execute(http, "echo", envelope={"subscriber": {"successUri": address}}), 422, "subscriber"
    )


# These only go through a fake resolver: nothing is connected to.
@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.0.0.1",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "240.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_by_default_one_private_answer_refuses_the_host(address):
    with pytest.raises(BadInput, match="not a public address"):
        AddressGuard([], "", lambda _: ["93.184.215.14", address]).permitted_addresses(HOOKS)


def test_public_and_allow_listed_addresses_pass():
    answers = ["93.184.215.14", "2606:2800:21f::1", "10.2.0.7", "::ffff:10.2.0.7"]
    allowed = [ip_network("10.2.0.0/16")]
    assert AddressGuard(allowed, "", lambda _: answers).permitted_addresses(HOOKS) == answers


def test_the_call_goes_to_the_address_that_was_checked(tmp_path, receiver):
    url, calls = receiver
    looked_up = []

    def resolve(host):
        looked_up.append(host)
        return [LOOPBACK]

    named = url.replace(LOOPBACK, "hooks.invalid")
    delivery = SimpleNamespace(id="1", job_id="1", url=named, body="{}", attempts=1)
    for networks in ("", "127.0.0.1/32"):
        backend = Backend.open(Settings(data_dir=tmp_path, webhook_networks=networks), print)
        upgrade(backend.database)
        WebhookSender(backend, resolve).deliver(delivery, ["whsec_AAAA"])
        assert len(calls) == bool(networks)
    assert looked_up == ["hooks.invalid"] * 2 and calls[0][1]["Host"] == named[7:]
