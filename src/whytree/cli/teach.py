"""`whytree teach`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options, server_options
from whytree.cli.setting_flags import ENCODER, with_settings

_SECONDS_FOR_THE_PAGE_TO_SHOW_A_FAILURE = 1.5


@with_settings(*ENCODER, "concepts", "normal", "multilabel", "scale", "config", "set")
def teach(
    data: options.Data,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The model to make, or to carry on from if it exists."),
    ],
    marks: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where answers go. By default, beside the model."),
    ] = None,
    port: server_options.Port = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    host: server_options.Host = "127.0.0.1",
    token: server_options.Token = None,
    allow_host: server_options.AllowHost = None,
    *,
    settings: "options.Settings",
) -> None:
    """Teach a model in the browser, by pointing at signs and answering yes or no."""
    import threading
    import webbrowser

    from whytree.files import check_unlocked, locked
    from whytree.tasks.save import TAUGHT_NOW
    from whytree.tasks.teach import Files, Session
    from whytree.web.access import Access
    from whytree.web.server import Server, listen_as_before
    from whytree.web.teach import teaching_app

    check_unlocked(output, TAUGHT_NOW)
    session = Session(data, Files.beside(output, marks or settings.marks), settings)
    listener, last_token = listen_as_before(output, host, port)
    with listener, locked(output, 0, TAUGHT_NOW):
        access = Access.on(host, last_token if token is None else token, allow_host or ())
        address = access.address(listener.getsockname()[1])

        def announce() -> None:
            print(f"Teaching at {address}\nAnswers are saved as you go. Ctrl-C stops.", flush=True)
            if not no_browser:  # On a thread, as some browsers return only when they are closed.
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        server = Server(teaching_app(session, access), announce)
        stop_soon = threading.Timer(_SECONDS_FOR_THE_PAGE_TO_SHOW_A_FAILURE, server.stop)
        with session.running(on_failure=stop_soon.start):
            server.run([listener])
    if session.is_ready:
        print(f"Saved {output}. Run the same command to carry on.")
