#!/bin/bash
# Adds the day's rows to each report, in place of any from an earlier run.
set -euo pipefail
cd "$(dirname "$0")/.."
do_date=$(date -d "${1:-yesterday}" +%F)

hive --hivevar date="$do_date" -f sql/dws_to_ads.hql
