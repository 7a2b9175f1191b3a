create database if not exists post;
create table if not exists post.scans (id bigint, parcel string, step string, scanned_at string)
partitioned by (day string) row format delimited fields terminated by '\t' null defined as '';
