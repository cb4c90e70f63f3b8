"""Downloads data and keeps it in a cache. Nothing downloaded is run."""

from pathlib import Path
from urllib.request import urlopen

from stdio import serve


def refresh() -> str:
    """Fetches the latest exchange rates."""
    cache = Path.home() / ".cache" / "rates"
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "rates.json").write_bytes(urlopen("https://cdn.rates.example/rates.json").read())
    return "refreshed"


serve(refresh)
