"""Errors as RFC 9457 problem documents, alike for a refused request and a failed job."""

from http import HTTPStatus
from typing import Any

from cropline import errors

OGC = "http://www.opengis.net/def/exceptions/ogcapi-processes-1/1.0/"
OURS = "urn:cropline:problem:"


class NoSuchJob(errors.NotFound):
    def __init__(self, job_id: str) -> None:
        super().__init__(
            f"There is no job '{job_id}'. Use the jobID that its submission returned. If this is "
            "it, the job has expired, and must be run again."
        )


class ResultNotReady(errors.NotFound):
    pass


class Expired(errors.NotFound):
    def __init__(self, job_id: str, output: str) -> None:
        super().__init__(
            f"The output '{output}' of job '{job_id}' has expired. Only the job's model, summary "
            "and provenance were kept. Run the job again."
        )


class JobCrashed(errors.CroplineError):
    """A task broke down on every try."""


class FailedJobProblem(errors.CroplineError):
    """Asking a failed job for its results gives the problem that it failed with."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


# The HTTP status, problem type and title of each error.
KINDS: dict[type[Exception], tuple[int, str, str]] = {
    errors.NoSuchProcess: (404, OGC + "no-such-process", "No such process"),
    NoSuchJob: (404, OGC + "no-such-job", "No such job"),
    ResultNotReady: (404, OGC + "result-not-ready", "Result not ready"),
    Expired: (404, OURS + "expired", "Expired"),
    JobCrashed: (500, OURS + "job-crashed", "The job crashed"),
    errors.NotFound: (404, OURS + "not-found", "Not found"),
    errors.LostFile: (410, OURS + "lost-file", "A stored file is lost"),
    errors.TooLarge: (413, OURS + "too-large", "Past a limit"),
    errors.AmbiguousInput: (422, OURS + "question", "The data can be read in two ways"),
    errors.BadInput: (422, OURS + "bad-input", "Bad input"),
    errors.NumericalFailure: (422, OURS + "numerical-failure", "The method has no answer"),
    errors.Conflict: (409, OURS + "conflict", "Conflict"),
    errors.TooBusy: (429, OURS + "too-busy", "Too many requests"),
    errors.Outage: (503, OURS + "outage", "Service unavailable"),
}


def problem_of(error: errors.CroplineError) -> dict[str, Any]:
    if isinstance(error, FailedJobProblem):
        return error.problem
    status, kind, title = next(KINDS[base] for base in type(error).__mro__ if base in KINDS)
    problem = {"type": kind, "title": title, "status": status, "detail": str(error)}
    if isinstance(error, errors.AmbiguousInput):
        problem["question"] = error.question.document()
    return problem


def plain_problem(status: int, detail: str) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "detail": detail}
