"""Tags each normal call with a behaviour."""
