"""`make bench`: each figure is a ratio to a yardstick that is measured in turns with it."""
