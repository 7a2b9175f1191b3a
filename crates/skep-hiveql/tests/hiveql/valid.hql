-- Statements that must parse. The property tests also cut and shuffle them.
create database if not exists ods comment 'raw' location '/data/ods' with dbproperties ('owner'='etl');
alter database ods set dbproperties ('owner'='bi');
drop schema if exists ods cascade;
use data;
CREATE TABLE `visits`  (`id` bigint, `page`string comment "页面", `cost` decimal(10, 2), length float, comment string)
  PARTITIONED BY ( `day` string) row format delimited Fields terminated by "\001" stored as textfile;
create external table if not exists a.b (tags array<string>, at map<string,struct<x:int comment 'x'>>) comment 'c'
  partitioned by (year int,month int) row format delimited fields terminated by ',' escaped by '\\'
  collection items terminated by '|' map keys terminated by ':' lines terminated by '\n' null defined as ''
  location '/x' tblproperties ('skip.header.line.count'='1');
create table t (a int) row format serde 'S' with serdeproperties ('k'='v') stored as inputformat 'I' outputformat 'O';
create table t like u stored as parquet;
create table t stored as parquet as with c as (select 1 a) select * from c;
create table t as (select 1);
alter table t rename to d.u;
alter table t add columns(at timestamp, b int comment 'b') cascade;
alter table t replace columns (a int);
alter table t change column a b bigint comment 'wider' after c restrict;
alter table t add if not exists partition (y=2024, m=-1) location '/p' partition (y='2025', m=2);
alter table t drop if exists partition (day < date '2024-01-01'), partition (day = 20240301) purge;
alter table t partition (day='a') rename to partition (day='b');
alter table t partition (day='a') set location '/q';
alter table t set serdeproperties ('field.delim'='\t');
alter table t set fileformat parquet;
alter table t set tblproperties ('EXTERNAL'='TRUE');
alter table t unset tblproperties if exists ('a', 'b');
drop table if exists d.t purge;
truncate table t partition (day='a');
msck repair table t sync partitions;
load data local inpath 'a.txt' overwrite into table t partition (day=20240301);
show databases like 'o*';
show tables in ods 'a*|b*';
show partitions ods.t partition (year=2024);
show columns from t in ods;
show tblproperties t ('comment');
show create table t;
show functions;
desc formatted t partition (day='a');
describe database extended ods;
describe function extended substr;
desc t id;
desc formatted;
set hive.exec.dynamic.partition.mode=nonstrict;
reset;
explain select 1;
insert overwrite ods.t partition(day = 20240301) select * from s;
INSERT INTO t partition (year,month) SELECT *,YEAR(at),MONTH(at) FROM s;
insert overwrite table t partition (day='a') if not exists (select 1);
insert into t (a, b) values (1, 'a'), (2, null);
insert overwrite local directory '/o' row format delimited fields terminated by '\t' with c as (select 1) select * from c;
select if(a > b,a,b) as max, cast(date_format(current_timestamp(), 'yyyy-MM-dd') as timestamp) at from t order by max desc limit 1;
select day,count(id), date(at) as day, count(distinct a, b), count(*), t.* from data.t group by day having count(1) > 1;
select c.a, row_number()over(partition by c.a order by sum(n) desc) rn from c join (select 1 n) u join p
  on c.id = case when u.id is null then concat('x',rand()) else u.id end and p.id = u.n group by c.a;
select * from a, b cross join c left outer join d using (id) right join e on true full join f on 1=1 left semi join g on x;
select * from (a join b on a.x = b.x) join ((select 1) c join (select 2) d) join ((select 1) union (select 2)) e;
select * from t lateral view outer explode(a) e as x lateral view json_tuple(j, 'a', 'b') as a, b join u on t.x = u.x;
select explode(m) as (k, v) from t distribute by k sort by k, v desc nulls first limit 2, 3;
select a from t where a not in (select b from u) and not exists (select 1) and (a, b) in ((1, 2)) or a > (select 1);
select /*+ mapjoin(b) */ a, grouping__id from t group by a, b grouping sets ((a, b), a, ());
select sum(a) over w from t window w as (partition by b order by c range between unbounded preceding and 1 following);
select 1 union all select 2 minus (select 3 limit 1) intersect distinct select 4 order by 1;
select * from (values (1, 2)) v (a, b) cluster by a;
select left(a, 2), case a when 1 then 'x' end, m['k'].f, - -1, ~a, a - interval '1' month 名字 from t;
select ((select 1) + 1), ((select 1), 2) from t where a in ((select 1) union (select 2));
