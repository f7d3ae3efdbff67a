"""The light's firmware: its serial protocol, the built copy that mDOC ships, and flashing it."""
