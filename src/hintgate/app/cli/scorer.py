from hintgate.app.bootstrap.engine import open_prm
from hintgate.app.cli import terminal
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.web import server
from hintgate.app.web.scorer import create_scorer_api


async def scorer(settings: Settings, host: str, port: int, as_json: bool) -> None:
    secret = secret_value(settings.scorer_secret)
    if not secret:
        server.require_loopback(host, "Set HINTGATE_SCORER_SECRET, or use --host 127.0.0.1.")
    with server.listen(host, port) as listener, open_prm(settings, terminal.note) as prm:
        url, checkpoint = server.url_of(listener), prm.info.checkpoint
        if as_json:
            terminal.print_json({"url": url, "checkpoint": checkpoint}, indent=None)
        else:
            terminal.out.print(f"Scoring with {checkpoint}. Set HINTGATE_SCORER_URL={url}")
        await server.Server(create_scorer_api(prm, secret)).serve([listener])
