"""A query parameter that its route does not read is refused: ignoring it gives a wrong answer."""

from fastapi import Request

from cropline.errors import BadInput
from cropline.phrases import quoted

# A signed link's, OGC clients' `f=json`, and the one that scripts add to get past caches.
ANYWHERE = {"signer", "expires", "signature", "f", "_"}


def refuse_unknown_parameters(request: Request) -> None:
    if not request.scope["query_string"]:
        return
    known = [field.alias for field in request.scope["route"].dependant.query_params]
    if unknown := sorted(request.query_params.keys() - ANYWHERE - {*known}):
        if request.method == "POST":
            cure = "Send it in the body; with curl, as -F NAME=VALUE."
        else:
            cure = f"It has: {', '.join(known) or 'none'}."
        raise BadInput(f"This route has no query parameter {quoted(unknown)}. {cure}")
