"""One module for each kind of project. Each reads that kind's manifests and says which commands the project has."""
