"""What each changed file is, and which files a command reaches."""
