#!/bin/bash
# Copies the table of each day into a partition, and sends the days' counts back: run.sh 20240301 20240302
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source-path=SCRIPTDIR source=../env.sh
source ../env.sh

login="-Durl='$JDBC_URL' -Duser='$MYSQL_USER' -Dpassword='$MYSQL_PWD'"

hive -S -f tables.hql

for day in "$@"; do
    hive -S -e "alter table post.scans add if not exists partition (day = '$day')"
    datax.py -p "$login -Dday=$day" scans_in.json
done

hive -S -e "
insert overwrite directory '/reports/scan_counts' row format delimited fields terminated by '\t'
select day, count(*), count(distinct parcel) from post.scans group by day;"
datax.py -p "$login" counts_out.json
