import httpx
import pytest

from hintgate.app.web.client import ApiError, Client


def behind_a_gateway(*statuses):
    replies = (httpx.Response(status, json={"message": "A gateway's words"}) for status in statuses)
    transport = httpx.MockTransport(lambda request: next(replies))
    return Client(
        httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1"), retry_when_busy=True
    )


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [(413, 413, "large"), (431, 431, "headers"), (404, 502, "not Hintgate")],
)
async def test_a_gateways_refusals_are_waited_out_or_explained(sent, status, cause):
    with pytest.raises(ApiError, match=cause) as refused:
        await behind_a_gateway(429, sent).call("PUT", "/documents/a", b"A.")
    assert refused.value.status == status
