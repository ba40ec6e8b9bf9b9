from tests.support.gateways import gateway, open_gateway  # noqa: F401
