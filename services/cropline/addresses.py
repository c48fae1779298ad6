"""Which addresses a user may make the service connect to: public ones, and those allowed."""

import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from ssl import SSLContext
from typing import Any

import httpx

from cropline.errors import BadInput

Networks = Sequence[IPv4Network | IPv6Network]
Resolve = Callable[[str], list[str]]

NAT64 = IPv6Network("64:ff9b::/96")


def resolve_by_dns(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@dataclass(frozen=True)
class AddressGuard:
    """Keeps links and webhooks out of private networks (server-side request forgery)."""

    allowed: Networks
    setting: str  # the environment variable that lists the allowed networks, for messages
    resolve: Resolve = resolve_by_dns

    def permitted_addresses(self, url: httpx.URL) -> list[str]:
        """The host's IP addresses, if every one is permitted.

        Connect to these and not to the name, since a second look-up may give others.
        """
        try:
            addresses = self.resolve(url.raw_host.decode())
        except UnicodeError:
            raise BadInput(f"The host '{url.host}' is not a valid name.") from None
        if not all(_is_permitted(ip_address(address), self.allowed) for address in addresses):
            raise BadInput(
                f"The host '{url.host}' is not a public address. Use a public one, or ask the "
                f"operator to add its network to {self.setting}."
            )
        return addresses


def pinned_request(url: httpx.URL, address: str, headers: Mapping[str, str]) -> dict[str, Any]:
    """httpx's arguments for a request to the IP `address`. TLS still checks the host's name."""
    return {
        "url": url.copy_with(host=address),
        "headers": {**headers, "Host": url.netloc.decode()},
        "extensions": {"sni_hostname": url.raw_host.decode()},
    }


def parse_url(text: str, schemes: tuple[str, ...] = ("http", "https")) -> httpx.URL | None:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if url.scheme in schemes and url.host and 0 <= (url.port or 0) < 65_536:
            return url
    return None


@cache
def tls_context() -> SSLContext:
    return httpx.create_ssl_context()


def _is_permitted(address: IPv4Address | IPv6Address, allowed: Networks) -> bool:
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, which is where the packet ends up.
        translated = IPv4Address(int(address) % 2**32) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in allowed):
        return True
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)
