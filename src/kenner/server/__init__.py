"""The explorer: a web page and its HTTP API."""
