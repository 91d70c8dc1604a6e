"""The explorer: a web page and an HTTP API over one model. It needs the `serve` extra."""
