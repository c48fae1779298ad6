from pydantic import Field

from cropline.processes.declaration import Model, Process, TableOutput
from cropline.processes.echo.terms import TERMS


class EchoInputs(Model):
    message: str = Field(default="Hello", max_length=10_000, description="The text to return.")


ECHO = Process(
    id="echo",
    title="Echo a message",
    description="Returns its message. For checking a deployment and timing the service.",
    inputs=EchoInputs,
    outputs={"table": TableOutput("Message", "One row, with the message.")},
    steps="cropline.processes.echo.steps",
    terms=TERMS,
    example={"message": "Hello"},
)
