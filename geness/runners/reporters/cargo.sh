#!/bin/sh
# Stands in for `cargo` during a check. It makes `cargo test` go on after a test binary fails, and takes away --quiet,
# which would hide the names of the tests. Any other subcommand is passed on as it is.

# This script's folder leaves the PATH, so that `cargo` is the real one for this script and for all that it starts.
own_folder=${0%/*}
case $PATH in
*"$own_folder:"*) PATH=${PATH%%"$own_folder:"*}${PATH#*"$own_folder:"} ;;
esac

subcommand=
for argument; do
    case $argument in
    +* | -*) ;;
    *) subcommand=$argument && break ;;
    esac
done
case $subcommand in
test | t) ;;
*) exec cargo "$@" ;;
esac

# Each argument is taken from the front of the list and, if it is kept, put at the end.
position=before_subcommand
for argument; do
    shift
    case $position:$argument in
    *:-q | *:--quiet | cargo_options:--no-fail-fast) ;;
    before_subcommand:"$subcommand")
        set -- "$@" "$argument" --no-fail-fast
        position=cargo_options
        ;;
    cargo_options:--)
        set -- "$@" "$argument"
        position=binary_options
        ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec cargo "$@"
