#!/usr/bin/env bash
# The GitHub Action's one step. It runs `gee check`, and then `gee prove` if the change has no completed task.
set -uo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Runs a command of gee's, and keeps its table and its messages.
run_gee() {
    "$GEE" "$@" --base "$BASE" --format markdown >"$scratch/table" 2>"$scratch/messages"
}

write_summary() {
    {
        printf '## gee %s\n\n' "$1"
        cat "$scratch/table"
        printf '\n'
        sed 's/^/    /' "$scratch/messages"
    } >"$scratch/summary"
    cat "$scratch/summary"
    cat "$scratch/summary" >>"$GITHUB_STEP_SUMMARY"
}

run_gee check
status=$?
# Each completed task has a row for its digests.
if [ "$status" != 0 ] || grep -q '| digests | PASS |' "$scratch/table"; then
    write_summary check
    exit "$status"
fi

arguments=(prove)
while IFS= read -r command; do
    if [ -n "${command//[[:space:]]/}" ]; then
        arguments+=(--run "$command")
    fi
done <<<"$COMMANDS"
if [ "$REFACTOR" = true ]; then
    arguments+=(--refactor)
fi
run_gee "${arguments[@]}"
status=$?
write_summary prove
exit "$status"
