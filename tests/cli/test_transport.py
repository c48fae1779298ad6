import pytest

from cropline.errors import Outage
from cropline_cli.transport import Transport
from tests.support.downloads import https_server, make_certificate


def test_a_private_authority_is_trusted_only_through_the_environment(tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path)
    with https_server(certificate) as serve:
        url, _, path = serve("/answer", b'{"is": 42}').rpartition("/")
        with pytest.raises(Outage, match="CERTIFICATE_VERIFY_FAILED"):
            Transport(url, None, patience=0).json("GET", path)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert Transport(url, None, patience=0).json("GET", path) == {"is": 42}
