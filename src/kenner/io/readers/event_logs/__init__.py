"""Event logs: tables whose rows say what happened to which case, and when."""

from kenner.io.readers.event_logs.reading import EventLog, read_event_log

__all__ = ["EventLog", "read_event_log"]
