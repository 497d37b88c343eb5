name: Geness
description: Repeats the proofs of a pull request's Geness tasks or, if it has none, proves the change by running its tests.
inputs:
  base:
    description: The commit or branch that the change is compared with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  run:
    description: For a pull request with no task, the commands that run the tests, one on each line.
    default: ""
  refactor:
    description: For a pull request with no task, "true" if no test needs to detect the change.
    default: "false"
  working-directory:
    description: The project's folder.
    default: "."
runs:
  using: composite
  steps:
    - name: Install Geness
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/geness"
        "$RUNNER_TEMP/geness/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GEE: ${{ runner.temp }}/geness/bin/gee
        BASE: ${{ inputs.base }}
        COMMANDS: ${{ inputs.run }}
        REFACTOR: ${{ inputs.refactor }}
      run: bash "$GITHUB_ACTION_PATH/.github/check-change.sh"
