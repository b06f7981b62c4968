"""usage: zoo serve --preset=NAME [--preset=NAME ...] [--port=5000]

Serves the presets over LibreTranslate's API, with a page at /. It prints its URL once it is ready."""

import contextlib
import ipaddress
import os
import re
import signal
import socket
import warnings

from absl import flags

from zoo import extras
from zoo.cli.flags import (
    define_engine_flags,
    define_glossary_flag,
    define_language_flags,
    define_preset_flags,
    define_search_flags,
    search_options,
)
from zoo.cli.loading import engine_options, load_translator, require_task
from zoo.corpora.files import existing_file
from zoo.errors import ConfigError, ZooWarning

_LIBRARIES = ("uvicorn", "starlette", "python_multipart", "py3langid")


def define_flags(values: flags.FlagValues) -> None:
    define_preset_flags(values, several=True)
    define_language_flags(values)
    define_search_flags(values)
    define_glossary_flag(values)
    define_engine_flags(values)
    flags.DEFINE_string("host", "127.0.0.1", "The address to listen on; 0.0.0.0 is all of them.", flag_values=values)
    flags.DEFINE_integer("port", 5000, "The port; 0 takes any that is free.", 0, 65535, flag_values=values)
    flags.DEFINE_string(
        "api_key", None, "The key that requests must give. By default $ZOO_API_KEY.", flag_values=values
    )
    flags.DEFINE_integer("max_bytes", 2_000_000, "A larger request gets a 413.", 1, flag_values=values)
    flags.DEFINE_integer("max_requests", 64, "With so many in progress, a request gets a 429.", 1, flag_values=values)
    about = "A site, such as https://example.org, whose pages or proxy may use the server; or *. May be repeated."
    flags.DEFINE_multi_string("allow_origin", [], about, flag_values=values)


def run(values: flags.FlagValues) -> None:
    uvicorn, *_ = (extras.require(name, extra="serve", purpose="`zoo serve`") for name in _LIBRARIES)
    key = os.environ.get("ZOO_API_KEY") if values.api_key is None else values.api_key
    if key == "":
        raise ConfigError("The API key is empty. To serve without one, leave --api_key and ZOO_API_KEY out.")
    origins, glossary = list(map(_origin, values.allow_origin)), values.glossary and existing_file(values.glossary)
    loading = engine_options(values)
    with _listening(values.host, values.port) as listener:  # a port in use is refused before the models load
        models = {preset: load_translator(values, preset, **loading) for preset in values.preset or [""]}
        for preset, model in models.items():
            require_task(model, preset, "translation")
        from zoo.serving.admission import Access
        from zoo.serving.app import Api
        from zoo.serving.notes import warnings_by_request

        host, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(host).is_loopback
        if not key and not is_local:
            warnings.warn("Anyone who can reach this port may use it; --api_key limits that.", ZooWarning, stacklevel=2)
        access = Access(key, values.max_bytes, values.max_requests, origins, is_local)
        with contextlib.closing(Api(models, access, search_options(values), glossary or None)) as api:
            server = uvicorn.Server(uvicorn.Config(api.app(), log_level="warning", lifespan="off"))
            # uvicorn finishes its requests, and then sends the signal again.
            signal.signal(signal.SIGTERM, server.handle_exit)
            print(f"http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
            with warnings_by_request():
                server.run([listener])


def _origin(site: str) -> str:
    """As a browser writes it."""
    if not re.fullmatch(r"\*|[\w-]+://[^/*\s]+/?", site):
        raise ConfigError(f"--allow_origin={site} is no site. Give one such as https://example.org, with no path.")
    return site.lower().removesuffix("/")


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(f"--host={host} --port={port} cannot be used: {error.strerror}.") from None
    # Or a kept connection would hold each answer back for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
