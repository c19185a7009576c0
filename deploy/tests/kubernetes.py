"""A real Kubernetes API server on loopback, with no nodes."""

import secrets
from contextlib import ExitStack, contextmanager, suppress

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from deploy.tests.tools import TOOLS, running
from tests.processes import eventually
from tests.servers import free_port


@contextmanager
def api_server(folder):
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), folder / "key.pem"
    (folder / "tokens").write_text(f"{token},test,test,system:masters\n")
    key.write_bytes(
        rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    etcd = f"""--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
        --initial-cluster=default={peer}"""
    server = f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --secure-port={port} --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens
        --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
        --service-account-issuer=test --service-cluster-ip-range=10.96.0.0/24"""
    with ExitStack() as stack:
        for name, options in {"etcd": etcd, "kube-apiserver": server}.items():
            command = (TOOLS / "bin" / name, *options.split())
            stack.enter_context(running(command, folder / f"{name}.log", cwd=folder))
        client = httpx.Client(
            base_url=f"https://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {token}"},
            verify=False,  # it has just made its own certificate
            trust_env=False,
            timeout=60,
        )

        def ready():
            with suppress(httpx.TransportError):
                return client.get("/readyz").is_success

        with client:
            eventually(ready)
            yield client


def dry_run(client, manifest):
    """None if the server does not know its API group."""
    version = manifest["apiVersion"]
    group = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if (known := client.get(group)).status_code == 404:
        return None
    kind = next(
        resource for resource in known.json()["resources"] if resource["kind"] == manifest["kind"]
    )
    place = f"/namespaces/{manifest['metadata']['namespace']}" if kind["namespaced"] else ""
    strictly = {"dryRun": "All", "fieldValidation": "Strict"}
    return client.post(f"{group}{place}/{kind['name']}", json=manifest, params=strictly)
