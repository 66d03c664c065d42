"""`whytree serve`"""

from typing import Annotated

import typer

from whytree.cli import options, server_options
from whytree.cli.setting_flags import ENCODER, with_settings


@with_settings(*ENCODER, "coverage", "config", "set")
def serve(
    model_file: options.ModelFile,
    port: server_options.Port = 8000,
    host: server_options.Host = "127.0.0.1",
    token: server_options.Token = None,
    allow_host: server_options.AllowHost = None,
    data: options.CropsFrom = None,
    no_crops: options.NoCrops = False,
    queue: Annotated[
        int, typer.Option(min=1, help="Answer 503 while this many images are waiting.")
    ] = 32,
    *,
    settings: "options.Settings",
) -> None:
    """Answer and explain over HTTP, with a page to try a photo on."""
    from threadpoolctl import threadpool_limits

    from whytree.errors import note
    from whytree.settings.parsing import updated
    from whytree.tasks.steps.crops import galleries
    from whytree.web.access import Access
    from whytree.web.serve import serving_app
    from whytree.web.server import Server, listen

    access = Access.on(host, token, allow_host or ())
    # Uploads are not the user's own data, and their vectors would fill the cache without end.
    fitted = options.opened(model_file, updated(settings, {"encoder.cache": False, "strict": True}))
    shown = {} if no_crops else galleries(fitted.model, fitted.read_any(data) if data else None)
    if shown:
        note("The page shows crops of training pictures. --no-crops leaves them out.")
    # After each image's small products, BLAS threads would spin on the cores of the encoder.
    # `one_thread_each` would not do, as it also limits an encoder that runs on torch.
    with threadpool_limits(1, user_api="blas"), listen(host, port) as listener:
        address = access.address(listener.getsockname()[1])
        app = serving_app(fitted, access, queue, shown)
        Server(app, lambda: print(f"Serving at {address}", flush=True)).run([listener])
