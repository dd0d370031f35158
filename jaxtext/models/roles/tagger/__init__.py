"""The parts of RoleTagger."""
