#!/bin/bash
# Imports a query, sums it by day and city, and exports the sums.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source-path=SCRIPTDIR source=../env.sh
source ../env.sh

login=(--connect "$JDBC_URL" --username "$MYSQL_USER" --password "$MYSQL_PWD")

hive -S -f tables.hql

sqoop import "${login[@]}" \
    --query "select s.id, p.city, s.amount, s.sold_at from sales s join shops p on p.id = s.shop_id where \$CONDITIONS" \
    --split-by s.id -m 2 \
    --target-dir /landing/tea/sales --delete-target-dir \
    --fields-terminated-by '\t' --null-string '\\N' --null-non-string '\\N'

hive -S -f summary.hql

sqoop export "${login[@]}" \
    --table sales_by_day --update-key day,city --update-mode allowinsert \
    --export-dir /user/hive/warehouse/tea.db/sales_by_day \
    --input-fields-terminated-by '\001' --input-null-string '\\N' --input-null-non-string '\\N'
