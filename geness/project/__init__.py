"""Which project a folder holds, and how that project is built and tested."""
