#!/bin/bash
# Cleans the day's orders and events.
set -euo pipefail
cd "$(dirname "$0")/.."
do_date=$(date -d "${1:-yesterday}" +%F)

# The log's times are counted from 1970, and the shop's days are China's.
export TZ=Asia/Shanghai
day_before=$(date -d "$do_date -1 day" +%F)

hive --hivevar date="$do_date" --hivevar date-1="$day_before" -f sql/ods_to_dwd.hql
