"""Events as AWS sends them to a Lambda function."""

import base64
import json
import time
from urllib.parse import unquote

SCHEDULED = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}
SQS_EVENT = {"Records": [{"eventSource": "aws:sqs", "body": "runs"}]}


def http_event(method, target, body=None, **headers):
    """Payload format 2.0. The body is sent as it is if it is bytes, and otherwise as JSON."""
    path, _, query = target.partition("?")
    path = unquote(path).partition("?")[0]  # as an HTTP API hands it over
    request = {"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "127.0.0.1"}
    event = {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {"host": "hintgate.example", "x-forwarded-proto": "https", **headers},
        "requestContext": {"http": request, "stage": "$default", "timeEpoch": time.time() * 1000},
        "isBase64Encoded": isinstance(body, bytes),
    }
    if isinstance(body, bytes):
        event["body"] = base64.b64encode(body).decode()
    elif body is not None:
        event["body"], event["headers"]["content-type"] = json.dumps(body), "application/json"
    return event


def body_of(reply):
    body = base64.b64decode(reply["body"]).decode() if reply["isBase64Encoded"] else reply["body"]
    return json.loads(body) if body and "json" in reply["headers"]["content-type"] else body
