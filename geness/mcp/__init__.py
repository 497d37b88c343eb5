"""The MCP server: it parses, calls the service, and returns the answer."""
