"""What the families share: base classes, capabilities and jobs."""
