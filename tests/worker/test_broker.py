"""Where Celery's own defaults would reach the wrong server."""

import pytest

from cropline.settings import Settings
from cropline_worker.broker import Publisher
from tests.support.deployments import Deployment
from tests.support.downloads import make_certificate
from tests.support.servers import LOOPBACK, Redis, free_port


class SecureRedis(Redis):
    """Also listens for TLS, with a certificate for its address that nobody vouches for."""

    def command(self):
        self.tls_port, self.certificate = free_port(), make_certificate(self.folder)
        tls = "--tls-cert-file certificate.pem --tls-key-file key.pem --tls-auth-clients no"
        return [*super().command(), "--tls-port", str(self.tls_port), *tls.split()]


@pytest.mark.usefixtures("servers")
def test_a_tls_broker_must_show_a_trusted_certificate():
    redis = SecureRedis().start().wait()
    try:
        url = f"rediss://{LOOPBACK}:{redis.tls_port}/0"
        with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
            Publisher(Settings(broker_url=url)).check()
        Publisher(Settings(broker_url=f"{url}?ssl_ca_certs={redis.certificate}")).check()
    finally:
        redis.remove()


def test_another_applications_celery_settings_are_not_used(servers, tmp_path):
    service = Deployment(tmp_path)
    theirs = f"redis://{LOOPBACK}:{servers.redis.port}/99"
    service.environment |= dict.fromkeys(("CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"), theirs)
    service.environment["CELERY_CONFIG_MODULE"] = "their_settings"
    with service:
        service.client.submit("echo").wait(60)
    assert "db99" not in servers.redis.client().info("keyspace")
