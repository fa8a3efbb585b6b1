"""Questions to people, and tool calls parked until they answer."""
