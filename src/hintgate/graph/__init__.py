"""The agent: state, nodes, routing and policies."""
