"""The `cropline` command. Commands import what they need when run, so that help comes at once."""

import sys

import typer

from cropline.errors import BadInput, CroplineError, NotFound, Outage
from cropline.runtime import claim_interpreter, collect_less_often
from cropline_cli.commands import demo, jobs, keys, run, servers, tenants

EXIT_CODES = {BadInput: 2, NotFound: 2, Outage: 3}

app = typer.Typer(
    help="Crop analytics: trial tables and images in; traits, biplots and predictions out.",
    epilog="Exit codes: 1, the job failed; 2, the request was refused; 3, the service is away.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(run.run)
for command in (servers.serve, servers.api, servers.worker, servers.migrate):
    app.command()(command)
app.add_typer(keys.app, name="keys")
app.add_typer(tenants.app, name="tenants")
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    claim_interpreter()
    collect_less_often()
    try:
        app(prog_name="cropline")
    except CroplineError as error:
        print(f"Error: {error}", file=sys.stderr)
        if question := getattr(error, "question", None):
            from cropline_cli.flags import as_flags

            print("Run the command again with one of these:", file=sys.stderr)
            for choice in question.choices:
                print(f"  {as_flags(choice.inputs)}\n      {choice.label}", file=sys.stderr)
        sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))
