#!/bin/bash
# Takes the day's snapshot of the goods, and extends the users' history.
set -euo pipefail
cd "$(dirname "$0")/.."
do_date=$(date -d "${1:-yesterday}" +%F)

hive --hivevar date="$do_date" -f sql/ods_to_dim.hql
