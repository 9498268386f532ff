"""`labrobfail console` and `token`."""

from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.console.auth import AccessRole, grant
from labrobfail_supervisor.console.auth import revoke as revoke_token
from labrobfail_supervisor.core.errors import InputError

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="The console's port; 0 for any. 8642 if that is free."),
]


def console(
    port: Port = None,
    host: Annotated[str, typer.Option(help="The address. Any but loopback needs --people.")] = "",
    people: Annotated[Path | None, typer.Option(help="A file from `labrobfail token`.")] = None,
    namespace: Annotated[
        list[str] | None, typer.Option(help="Show only this cell; repeat it for more.")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(help="The one cell's journal, if no running node names it.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A file like config/console.yaml.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve the operator's page for the cells on this ROS domain, until Ctrl-C.

    Example: labrobfail console --port 8080
    """
    from labrobfail_supervisor.console.config import read_console_config
    from labrobfail_supervisor.journal.store import Journal
    from labrobfail_supervisor.ros import console_node

    names = namespace or []
    if journal and len(names) > 1:
        raise InputError("--journal is for one cell; for several, list them in a config")
    folder = Journal(journal.expanduser()).folder if journal else None
    cells = [{"namespace": name, "journal": folder} for name in names or [""] * bool(journal)]
    settings = read_console_config(config, host=host, port=port, people=people, cells=cells)

    def tell(url: str) -> None:
        (messages if as_json else results).print(f"The console is at {url}; Ctrl-C ends it.")
        if as_json:
            print_json({"url": url})

    console_node.main(settings, tell)


def token(
    name: Annotated[str, typer.Argument(help="The person, as the journal is to name them.")],
    people: Annotated[Path, typer.Option(help="The file to keep it in. It is made if need be.")],
    role: Annotated[
        AccessRole, typer.Option(help="A viewer can only watch and stop.")
    ] = AccessRole.OPERATOR,
    revoke: Annotated[bool, typer.Option("--revoke", help="End this person's token.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Give a person a token for the console, in place of any that they had.

    Example: labrobfail token night-shift --role viewer --people people.json
    """
    path = people.expanduser()
    secret = None if revoke else grant(path, name, role)
    if revoke:
        revoke_token(path, name)
    messages.print(f"{name} has no token any more." if revoke else "It is shown only this once:")
    if as_json:
        print_json({"name": name, "role": secret and role, "token": secret})
    elif secret:
        results.print(secret)
