create database if not exists tea;
create external table if not exists tea.sales (id int, city string, amount decimal(10, 2), sold_at string)
row format delimited fields terminated by '\t' location '/landing/tea/sales';
