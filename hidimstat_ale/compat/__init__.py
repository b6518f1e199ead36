"""Stand-ins for the ALE interfaces of other libraries."""
