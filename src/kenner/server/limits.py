"""What one request may ask for, and the refusal that it gets beyond that."""

from kenner.support.errors import KennerError

UPLOAD_BYTES = 512 << 20
UPLOAD_FILES = 200
UPLOADS_KEPT = 4
BODY_BYTES = 256 << 10  # of any other request
NAME_CHARACTERS = 4000
ROWS = 1000
EXPLAINED_ANSWERS = 20
SPARQL_ROWS = 10_000
QUERY_SECONDS = 20.0
JOB_MINUTES = 120
QUICK_WAITING = 100  # requests, the running ones included
SLOW_RUNNING, SLOW_WAITING = 2, 6


class Refusal(KennerError):
    """An error with an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
