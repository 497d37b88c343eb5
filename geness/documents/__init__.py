"""The files that people read and write: contracts, plans, configs and reports."""
