"""All contact with Prospector."""
