#!/bin/bash
# Reports each district's two most booked films of a day. Another run replaces that day: run.sh 2024-03-01
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source-path=SCRIPTDIR source=../env.sh
source ../env.sh

day=$(date -d "${1:-yesterday}" +%F)
folder=/reports/top_films/dt=$day
login=(--connect "$JDBC_URL" --username "$MYSQL_USER" --password "$MYSQL_PWD")

hive -S -e "create database if not exists box_office"
for table in cinemas films bookings; do
    sqoop import "${login[@]}" --table "$table" \
        --hive-import --hive-overwrite --hive-database box_office --hive-table "$table" \
        --delete-target-dir -m 1
done

hive -S --hivevar date="$day" -f top_films.hql
hdfs dfs -cat "$folder/*"

sqoop eval "${login[@]}" --query "delete from top_films where day = '$day'"
sqoop export "${login[@]}" --table top_films --export-dir "$folder" --input-fields-terminated-by '\t'
