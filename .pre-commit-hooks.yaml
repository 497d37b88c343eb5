- id: geness
  name: Geness proves the pushed commits
  description: Runs the old and new tests on the old and new code, and stops a push that they don't prove.
  # With -I, no module of the project can stand in for one of Geness's.
  entry: python -I -X utf8 -m geness.commands.ci.pre_push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  # A proof that passes still names what it didn't check.
  verbose: true
  minimum_pre_commit_version: 3.2.0
