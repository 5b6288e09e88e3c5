#!/bin/sh
# Stands in for an interpreter or its launcher, and puts our hooks back where the command has set their variable anew.
# shellcheck disable=SC2154
folder=${0%/shims/*}
. "$folder/shell/environment.sh"

case :${PYTHONPATH-}: in
*:"$folder/python":*) ;;
*) export PYTHONPATH="$folder/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
case ${NODE_OPTIONS-} in
*"$node_option"*) ;;
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$node_option" ;;
esac

# A version manager searches PATH too, and must not find this script again. The hooks undo this.
replace "$PATH" "$folder/shims" "$folder/no-shims"
PATH=$replaced
exec "${0##*/}" "$@"
