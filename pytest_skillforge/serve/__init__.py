"""Connecting agents: the hook installer and the MCP server."""
