#!/bin/sh
# Stands in for `go` during a check. It takes -failfast from `go test`, and adds the flags that select and trace tests.
# They are not in GOFLAGS, which would also reach `go build`, `go vet` and the commands that tests start.

# This script's folder leaves the PATH, so that `go` is the real one for this script and for all that it starts.
own_folder=${0%/*}
case $PATH in
*"$own_folder:"*) PATH=${PATH%%"$own_folder:"*}${PATH#*"$own_folder:"} ;;
esac

folder=.
if [ "$1" = -C ] && [ "$3" = test ]; then
    folder=$2 && shift 2
elif [ "$1" = test ] && [ "$2" = -C ]; then
    folder=$3 && shift 3 && set -- test "$@"
fi
[ "$1" = test ] || exec go "$@"
case $2 in
-C=*) exec go "$@" ;; # Go allows no flag ahead of this one.
esac
cd "$folder" || exit
shift

# Each argument is taken from the front of the list and, if it is kept, put at the end.
for argument; do
    shift
    case $argument in
    -failfast | --failfast | -failfast=* | -test.failfast) ;;
    *) set -- "$@" "$argument" ;;
    esac
done

# The added flags come first, so that the command's own win.
own_flags=" $GOFLAGS $* "
if [ -n "$GENESS_GO_OVERLAY" ]; then
    case $own_flags in
    *-overlay* | *_test.go\ *) ;;
    *)
        : >"$GENESS_GO_MARK"
        set -- "-overlay=$GENESS_GO_OVERLAY" "$@"
        case $own_flags in
        *-run[=\ ]*) ;;
        *) set -- "-run=$GENESS_GO_RUN" "$@" ;;
        esac
        ;;
    esac
fi
if [ -n "$GENESS_GO_TRACER" ]; then
    . "$GENESS_GO_TRACER"
fi
exec go test "$@"
