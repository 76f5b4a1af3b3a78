"""What the commands share."""

from pathlib import Path

import click

from pipeline.domain.printing import replace_control_characters

job_argument = click.argument("job", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
engine_option = click.option(
    "--engine", type=click.Choice(["claude", "local"], case_sensitive=False), help="Instead of the job's engine."
)
due_option = click.option("--due", metavar="WHEN", help="Instead of the job's due: 30h, 07:00 or a timestamp.")


def emit(data: object, text: str, as_json: bool) -> None:
    if as_json:
        import orjson

        click.echo(orjson.dumps(data, default=str, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())
    else:
        click.echo(replace_control_characters(text))
