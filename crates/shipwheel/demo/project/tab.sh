# Usage: sh tab.sh COMMAND ARGUMENT...
set -eu
. ./money.sh
command=$1
shift
. "./commands/$command.sh"
