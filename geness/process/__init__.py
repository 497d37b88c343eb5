"""Starting, confining, reading and ending other processes."""
