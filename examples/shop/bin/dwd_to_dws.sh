#!/bin/bash
# Sums the facts by user, by article and by session.
set -euo pipefail
cd "$(dirname "$0")/.."
do_date=$(date -d "${1:-yesterday}" +%F)
day_before=$(date -d "$do_date -1 day" +%F)

hive --hivevar date="$do_date" --hivevar date-1="$day_before" -f sql/dwd_to_dws.hql
