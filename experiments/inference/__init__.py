"""The driver under real faults."""
