#!/bin/sh
# Stands in for Python, pytest or Node in a check whose command overwrites PYTHONPATH or NODE_OPTIONS, as
# `PYTHONPATH=src pytest` does. It puts Geness's scripts back, and keeps the command's own value.
own_folder=${0%/*}
name=${0##*/}

if [ "$name" = node ]; then
    case $NODE_OPTIONS in
    *"$GENESS_NODE_OPTIONS"* | */node_modules/geness/*) ;;
    *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$GENESS_NODE_OPTIONS" ;;
    esac
else
    case :$PYTHONPATH: in
    *":$GENESS_PYTHONPATH:"*) ;;
    *) export PYTHONPATH="$GENESS_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
fi

other_folders=$PATH
case $PATH in
*"$own_folder:"*) other_folders=${PATH%%"$own_folder:"*}${PATH#*"$own_folder:"} ;;
esac
program=$(PATH=$other_folders command -v "$name") || { echo "$name: not found" >&2 && exit 127; }

# This folder stays on the PATH, since npm is a Node program whose script may overwrite the variable. But a version
# manager's shim may search the PATH in turn and find this script again, so that can happen only a few times.
export GENESS_WRAPPER_DEPTH=$((${GENESS_WRAPPER_DEPTH:-0} + 1))
[ "$GENESS_WRAPPER_DEPTH" -lt 5 ] || PATH=$other_folders
exec "$program" "$@"
