"""The command line: it parses, calls the service, and renders."""
