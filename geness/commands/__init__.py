"""One function for each use case. The CLI and the MCP server both call these, and both get an `Answer` as a dict."""
