"""What the Live screen shows, and the WebSocket that carries it."""
