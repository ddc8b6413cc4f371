"""The function: it parses an event, routes the file, writes its ticket and launches the template."""
