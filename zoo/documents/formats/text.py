"""Plain text, line by line."""

from zoo.documents.job import Job


def translated(text: str, job: Job) -> str:
    return job.model.translate([text], **job.options)[0]
